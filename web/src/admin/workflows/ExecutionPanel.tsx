import { useQueryClient } from "@tanstack/react-query";
import { ChevronRight, Square } from "lucide-react";
import { useState, type ReactNode } from "react";
import { api } from "../../api/client";
import { useAction } from "../../api/queries";
import { ApprovalCard } from "../../chat/ApprovalCard";
import { fromFrame } from "../../client/approval";
import { isObject, plainText } from "../../client/json";
import type { ApprovalData } from "../../client/wire";
import { useSession } from "../../shell/session";
import { explain } from "../../text";
import { Alert } from "../../ui/Alert";
import { Button } from "../../ui/Button";
import { CopyButton } from "../../ui/CopyButton";
import { formatDuration, formatNumber, formatTime } from "../../ui/format";
import { toast } from "../../ui/toast";
import styles from "./editor.module.css";
import { isActive, type Execution, type NodeRun } from "./execution";
import { findNode, type Graph } from "./graph";
import { SidePanel } from "./SidePanel";
import { RunMark, StatusBadge, TypeIcon } from "./Status";
import { t } from "./text";
import { inWorkflow } from "./workflow";

interface ExecutionPanelProps {
  execution: Execution;
  /** For the nodes' names. */
  graph: Graph;
  onClose?: () => void;
  children?: ReactNode;
}

export function ExecutionPanel({ execution, graph, onClose, children }: ExecutionPanelProps) {
  const { workflow_id, execution_id, status, error, duration_ms, usage } = execution;
  const cancel = useAction(() =>
    api.POST("/workflows/{workflow_id}/actions/cancel", { ...inWorkflow(workflow_id), body: { execution_id } }),
  );
  const nameOf = (id: string) => findNode(graph, id)?.name || id;
  const head = (
    <>
      <h2>{t.execution}</h2>
      <span role="status">
        <StatusBadge status={status} />
      </span>
      {isActive(status) && (
        <Button variant="outline" small busy={cancel.isPending} onClick={() => cancel.mutate()}>
          <Square />
          {t.stop}
        </Button>
      )}
    </>
  );
  const facts = [
    t.version(execution.version),
    formatTime(execution.created_at),
    duration_ms !== null && formatDuration(duration_ms),
    usage.total_tokens > 0 && t.tokens(formatNumber(usage.total_tokens)),
  ];
  return (
    <SidePanel label={t.execution} head={head} onClose={onClose}>
      <p>{facts.filter(Boolean).join(" · ")}</p>
      {children}
      <Approvals execution={execution} />
      {error && status === "failed" && (
        <Alert tone="danger">{(error.node_id ? `${nameOf(error.node_id)}: ` : "") + error.message}</Alert>
      )}
      <Values title={t.inputs} values={execution.inputs} />
      {status === "completed" && <Values title={t.outputs} values={execution.outputs} />}
      <div className={styles.trace} role="group" aria-label={t.trace}>
        <h3>{t.trace}</h3>
        {execution.node_executions.map((run) => (
          <Step key={run.node_id} run={run} name={nameOf(run.node_id)} />
        ))}
      </div>
    </SidePanel>
  );
}

/** It is open while its node writes, unless the user has said otherwise. */
function Step({ run, name }: { run: NodeRun; name: string }) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? (Boolean(run.content) && isActive(run.status));
  return (
    <div>
      <button type="button" aria-expanded={open} onClick={() => choose(!open)}>
        <ChevronRight />
        <TypeIcon type={run.node_type} />
        <strong>{name}</strong>
        <RunMark run={run} />
      </button>
      {open && (
        <div>
          <RunDetails run={run} />
        </div>
      )}
    </div>
  );
}

export function RunDetails({ run }: { run: NodeRun }) {
  if (run.status === "skipped") return <p>{t.skippedHint}</p>;
  return (
    <>
      {run.attempt > 1 && <p>{t.attempt(run.attempt)}</p>}
      {run.error && <Alert tone="danger">{run.error.message}</Alert>}
      {run.truncated && <Alert tone="warning">{t.truncated}</Alert>}
      <Values title={t.inputs} values={run.inputs} />
      {run.status === "completed" ? (
        <Values title={t.outputs} values={run.outputs} />
      ) : (
        run.content && <Values title={t.outputs} values={{ result: run.content }} />
      )}
    </>
  );
}

function Values({ title, values }: { title: string; values: unknown }) {
  const entries = Object.entries(isObject(values) ? values : {});
  return (
    <div className={styles.values} role="group" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {entries.length > 0 ? <CopyButton text={plainText(values)} /> : t.none}
      </header>
      {entries.length > 0 && (
        <dl tabIndex={0}>
          {entries.map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{plainText(value)}</dd>
            </div>
          ))}
        </dl>
      )}
    </div>
  );
}

/** What an execution, or one of its nodes, is waiting for a person to decide. */
export function Approvals({ execution, node }: { execution: Execution; node?: string }) {
  const queries = useQueryClient();
  const { channel } = useSession();
  const { workflow_id, execution_id } = execution;
  if (!isActive(execution.status)) return null;

  async function decide(approval_id: string, allow: boolean, answers: Record<string, string>) {
    try {
      await api.POST("/workflows/{workflow_id}/executions/{execution_id}/actions/approve", {
        params: { path: { workflow_id, execution_id } },
        body: { approval_id, allow, answers, channel },
      });
      return true;
    } catch (error) {
      toast.error(explain(error));
      void queries.invalidateQueries();
      return false;
    }
  }

  return execution.approvals
    .filter(({ status, node_id }) => status === "pending" && node_id === (node ?? node_id))
    .map((one) => <ApprovalCard key={one.approval_id} chat={{ decide }} approval={fromFrame(one as ApprovalData)} />);
}
