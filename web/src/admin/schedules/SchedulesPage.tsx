import { useQuery } from "@tanstack/react-query";
import { CalendarClock, History, Pause, Play, Zap } from "lucide-react";
import { useAction } from "../../api/queries";
import { Badge } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { MenuItem } from "../../ui/Menu";
import { Page } from "../../ui/Page";
import { Name, Table, type Column } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { call, read } from "../shared/gateway";
import { ItemMenu } from "../shared/ItemMenu";
import { useOverlay } from "../shared/useOverlay";
import { HistoryDialog } from "./HistoryDialog";
import { OWN_ZONE, routeOf, SCHEDULES, titleOf, type Schedule } from "./schedule";
import { ScheduleDialog } from "./ScheduleDialog";
import { t } from "./text";
import { describe } from "./timing";

export default function SchedulesPage() {
  const schedules = useQuery({
    queryKey: ["schedules"],
    queryFn: async () => (await read<{ scheduledTasks: Schedule[] }>(SCHEDULES)).scheduledTasks,
  });
  const { overlay, open, close } = useOverlay();
  const edit = (schedule?: Schedule) => open(<ScheduleDialog schedule={schedule} onClose={close} />);
  const showHistory = (schedule: Schedule) => open(<HistoryDialog schedule={schedule} onClose={close} />);
  const toggle = useAction((schedule: Schedule) => call("PATCH", routeOf(schedule), { enabled: !schedule.enabled }));
  const run = useAction(async (schedule: Schedule) => {
    await call("POST", `${routeOf(schedule)}/run`);
    showHistory(schedule);
  });

  const columns: Column<Schedule>[] = [
    {
      title: t.name,
      cell: (schedule) => (
        <Name
          icon={CalendarClock}
          title={titleOf(schedule)}
          hint={schedule.name && schedule.prompt}
          onClick={() => edit(schedule)}
        />
      ),
    },
    { title: t.when, cell: when },
    { title: t.next, cell: next },
  ];
  const menu = (schedule: Schedule) => (
    <ItemMenu
      id={schedule.id}
      name={titleOf(schedule)}
      onEdit={() => edit(schedule)}
      remove={() => call("DELETE", routeOf(schedule))}
      consequence={t.scheduleGoes}
    >
      <MenuItem icon={Zap} onClick={() => run.mutate(schedule)}>
        {t.runNow}
      </MenuItem>
      <MenuItem icon={History} onClick={() => showHistory(schedule)}>
        {t.history}
      </MenuItem>
      <MenuItem icon={schedule.enabled ? Pause : Play} onClick={() => toggle.mutate(schedule)}>
        {schedule.enabled ? t.pause : t.resume}
      </MenuItem>
    </ItemMenu>
  );
  const add = <AddButton label={t.newSchedule} onClick={() => edit()} />;
  return (
    <Page title={t.schedules} description={t.about} actions={add}>
      <Loaded query={schedules}>
        {(all) =>
          all.length > 0 ? (
            <Table items={all} columns={columns} actions={menu} />
          ) : (
            <Empty icon={CalendarClock} title={t.noSchedules} hint={t.noSchedulesHint}>
              {add}
            </Empty>
          )
        }
      </Loaded>
      {overlay}
    </Page>
  );
}

function when(schedule: Schedule): string {
  return describe(schedule) + (schedule.cron && schedule.timezone !== OWN_ZONE ? ` (${schedule.timezone})` : "");
}

function next({ enabled, nextRunAt }: Schedule) {
  if (nextRunAt) return formatTime(nextRunAt);
  return enabled ? <Badge>{t.finished}</Badge> : <Badge tone="warning">{t.paused}</Badge>;
}
