import { useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { TextField, type Bound } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { SelectField } from "../../ui/Select";
import { labelled } from "../shared/choices";
import { DraftDialog } from "../shared/DraftForm";
import { call } from "../shared/gateway";
import { useDraft } from "../shared/useDraft";
import { OWN_ZONE, routeOf, SCHEDULES, type Schedule } from "./schedule";
import { t } from "./text";
import { choiceOf, timingOf, WEEKDAYS } from "./timing";

function valuesOf(schedule: Partial<Schedule> = {}) {
  const { name = "", prompt = "", timezone = OWN_ZONE, sessionId } = schedule;
  return { name, prompt, timezone, sessionId: sessionId ?? "", ...choiceOf(schedule) };
}

function bodyOf({ name, prompt, timezone, sessionId, ...choice }: ReturnType<typeof valuesOf>) {
  return { name, prompt, timezone, sessionId, ...timingOf(choice) };
}

export function ScheduleDialog({ schedule, onClose }: { schedule?: Schedule; onClose: () => void }) {
  const draft = useDraft(schedule?.id ?? "new schedule", valuesOf(schedule));
  const { before, values, bind } = draft;
  const { repeat } = values;
  const save = () =>
    schedule
      ? call("PATCH", routeOf(schedule), mergePatch(bodyOf(before), bodyOf(values)))
      : call("POST", SCHEDULES, bodyOf(values));
  return (
    <DraftDialog title={schedule ? t.editSchedule : t.newSchedule} {...{ draft, save, onClose }}>
      <TextField {...bind("name")} label={t.name} placeholder={t.optional} />
      <TextField {...bind("prompt")} label={t.prompt} rows={4} required />
      <Columns>
        <SelectField {...bind("repeat")} label={t.when} options={labelled(t.repeats)} />
        {repeat === "weekly" && <SelectField {...bind("weekday")} label={t.weekday} options={WEEKDAYS} />}
        {["daily", "weekdays", "weekly"].includes(repeat) && (
          <TextField {...bind("time")} type="time" label={t.time} required />
        )}
        {repeat === "cron" && (
          <TextField {...bind("cron")} label={t.cron} hint={t.cronHint} placeholder="0 9 1 * *" code required />
        )}
        {repeat === "once" && (
          <TextField {...bind("runAt")} type="datetime-local" label={t.moment} hint={t.momentHint} required />
        )}
      </Columns>
      {repeat !== "once" && <TextField {...bind("timezone")} label={t.timezone} placeholder={OWN_ZONE} required />}
      <ConversationField {...bind("sessionId")} label={t.conversation} hint={t.conversationHint} />
    </DraftDialog>
  );
}

/** Offers the latest conversations. */
function ConversationField(field: Bound<string>) {
  const latest = useQuery({
    queryKey: ["latest conversations"],
    queryFn: () => data(api.GET("/conversations", { params: { query: { page_size: 50 } } })),
  });
  const options = [
    { value: "", label: t.newConversation },
    ...(latest.data?.items ?? []).map(({ id, title }) => ({ value: id, label: title || t.untitled })),
  ];
  if (field.value && !options.some(({ value }) => value === field.value)) {
    options.push({ value: field.value, label: t.itsConversation });
  }
  return <SelectField {...field} options={options} />;
}
