import { Activity, Bot, Clock, ShieldAlert, Square, Workflow, Wrench } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { useAction } from "../api/queries";
import { Channel } from "../chat/Channel";
import { pathOf } from "../chat/routes";
import { Badge } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Empty } from "../ui/Empty";
import { formatClock, formatNumber } from "../ui/format";
import { Section } from "../ui/Page";
import { Name, Table, type Column } from "../ui/Table";
import styles from "./Dashboard.module.css";
import { NodeName } from "./Nodes";
import { t } from "./text";
import { age, type LiveRun, type Snapshot } from "./useFeed";
import { useRunNames } from "./useRunNames";

export function Runs({ snapshot }: { snapshot: Snapshot }) {
  const { runs, running, queued, scope } = snapshot;
  const nameOf = useRunNames();
  const [confirming, setConfirming] = useState<LiveRun>();
  const stop = useAction((run_id: string) =>
    api.POST("/runs/{run_id}/actions/cancel", { params: { path: { run_id } } }),
  );
  const columns: Column<LiveRun>[] = [
    {
      title: t.run,
      cell: (run) => (
        <Name
          {...nameOf(run)}
          icon={run.workflow_id ? Workflow : Bot}
          href={run.conversation_id && pathOf(run.conversation_id)}
        />
      ),
    },
    { title: t.activity, cell: (run) => <Doing run={run} snapshot={snapshot} /> },
    { title: t.channel, cell: (run) => <Channel name={run.channel} /> },
    { title: t.node, cell: (run) => run.node && <NodeName id={run.node} /> },
    { title: t.output, cell: (run) => run.node && t.tokens(run.tokens) },
    { title: t.elapsed, cell: (run) => formatClock(age(run.started_at ?? run.queued_at ?? snapshot.at, snapshot)) },
  ];

  return (
    <Section title={t.runs} description={scope === "tenant" ? t.runsHint : undefined}>
      {runs.length === 0 ? (
        <Empty icon={Activity} title={t.noRuns} hint={t.noRunsHint}>
          <LinkButton href={pathOf(null)}>{t.newChat}</LinkButton>
        </Empty>
      ) : (
        <div className={styles.runs}>
          <Table
            items={runs.map((run) => ({ ...run, id: run.run_id }))}
            columns={columns}
            terse
            // Rows move as runs end, so what is more than one's own answer is confirmed first.
            actions={(run) => (
              <Button
                variant="outline"
                small
                onClick={() => (run.conversation_id ? stop.mutate(run.run_id) : setConfirming(run))}
              >
                <Square fill="currentColor" />
                {t.stop}
              </Button>
            )}
          />
          {running + queued > runs.length && <p>{t.firstOf(runs.length, formatNumber(running + queued))}</p>}
        </div>
      )}
      {confirming && (
        <Confirm
          title={t.stopTitle}
          description={t.stopWarning(nameOf(confirming).title, nameOf(confirming).hint)}
          action={t.stop}
          onConfirm={() => stop.mutate(confirming.run_id)}
          onClose={() => setConfirming(undefined)}
        />
      )}
    </Section>
  );
}

function Doing({ run, snapshot }: { run: LiveRun; snapshot: Snapshot }) {
  if (run.status === "queued") {
    return (
      <Badge>
        <Clock /> {t.queued}
      </Badge>
    );
  }
  if (snapshot.approvals.some(({ run_id }) => run_id === run.run_id)) {
    return (
      <Badge tone="warning">
        <ShieldAlert /> {t.waiting}
      </Badge>
    );
  }
  if (run.tool_name) {
    return (
      <Badge tone="accent">
        <Wrench /> <span className={styles.tool}>{run.tool_name}</span>
        {formatClock(age(run.tool_started_at ?? snapshot.at, snapshot))}
      </Badge>
    );
  }
  return (
    <Badge tone="good">
      <i className={styles.pulse} /> {run.tokens > 0 && !run.workflow_id ? t.answering : t.starting}
    </Badge>
  );
}
