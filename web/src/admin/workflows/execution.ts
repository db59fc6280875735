import type { Schemas } from "../../api/client";

export type Execution = Schemas["ProtocolExecution"];
export type NodeRun = Schemas["ProtocolNodeExecution"];
type Approval = Schemas["ProtocolExecutionApproval"];
export type Status = Execution["status"] | NodeRun["status"];

/** A frame about an execution. See docs/workflows.md. */
export type ExecutionFrame = { data: { execution_id: string; workflow_id: string } } & (
  | { type: "workflow.snapshot"; data: Execution }
  | { type: "workflow.execution_start"; data: Pick<Execution, "started_at"> }
  | { type: "workflow.node_start"; data: Pick<NodeRun, "node_id" | "node_type" | "attempt"> }
  | { type: "workflow.node_progress"; data: { node_id: string; delta: string } }
  | { type: "workflow.node_end"; data: Omit<NodeRun, "inputs"> }
  | { type: "workflow.approval"; data: Approval }
  | { type: "workflow.execution_error"; data: NonNullable<Execution["error"]> }
  | { type: "workflow.execution_end"; data: Pick<Execution, "status" | "outputs" | "usage" | "duration_ms"> }
);

export const isActive = (status: Status | undefined) =>
  status === "queued" || status === "running" || status === "waiting";

const UNSTARTED = {
  node_type: "",
  status: "running",
  attempt: 0,
  inputs: {},
  outputs: {},
  started_at: null,
  duration_ms: 0,
} as const;

function withNode(execution: Execution, node_id: string, change: (held: NodeRun) => Partial<NodeRun>): Execution {
  const held = execution.node_executions;
  const all = held.some((run) => run.node_id === node_id) ? held : [...held, { ...UNSTARTED, node_id }];
  return {
    ...execution,
    node_executions: all.map((run) => (run.node_id === node_id ? { ...run, ...change(run) } : run)),
  };
}

function withApproval(execution: Execution, approval: Approval): Execution {
  const approvals = [...execution.approvals.filter((held) => held.approval_id !== approval.approval_id), approval];
  const stage = (some: Approval[]) => (some.some(({ status }) => status === "pending") ? "waiting" : "running");
  return withNode({ ...execution, approvals, status: stage(approvals) }, approval.node_id, ({ status }) => ({
    status: isActive(status) ? stage(approvals.filter(({ node_id }) => node_id === approval.node_id)) : status,
  }));
}

/** Returns an execution as it stands after a frame. */
export function apply(execution: Execution, frame: ExecutionFrame): Execution {
  switch (frame.type) {
    case "workflow.snapshot":
      return frame.data;
    case "workflow.execution_start":
      return { ...execution, ...frame.data, status: "running" };
    case "workflow.node_start":
      return withNode(execution, frame.data.node_id, () => ({ ...frame.data, status: "running", content: "" }));
    case "workflow.node_progress":
      return withNode(execution, frame.data.node_id, ({ content = "" }) => ({ content: content + frame.data.delta }));
    case "workflow.node_end":
      return withNode(execution, frame.data.node_id, () => ({ ...frame.data, content: "" }));
    case "workflow.approval":
      return withApproval(execution, frame.data);
    case "workflow.execution_error":
      return { ...execution, error: frame.data };
    case "workflow.execution_end":
      return { ...execution, ...frame.data };
    default:
      return execution;
  }
}
