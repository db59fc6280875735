import type { ApprovalData, Decision, Question, StoredApproval } from "./wire";

/** A request for leave to call a tool or, if it has questions, for answers. */
export interface Approval extends Decision {
  id: string;
  /** The step of a workflow that asks, if one does. */
  nodeId?: string;
  toolCallId?: string;
  toolName?: string;
  input: unknown;
  questions?: Question[];
}

/** What the user has picked and typed for one question. */
export interface Choice {
  picked: readonly string[];
  typed: string;
}

export const NO_CHOICE: Choice = { picked: [], typed: "" };

export function fromFrame(data: ApprovalData): Approval {
  const {
    approval_id: id,
    node_id: nodeId,
    tool_call_id: toolCallId,
    tool_name: toolName,
    arguments: input,
    ...rest
  } = data;
  return { ...rest, id, nodeId, toolCallId, toolName, input };
}

export function fromHistory({ approvalId: id, toolUseId: toolCallId, ...rest }: StoredApproval): Approval {
  return { ...rest, id, toolCallId };
}

/** Returns what a workflow's step asks in words, if that is all of its input. */
export function messageOf({ nodeId, input }: Approval): string | undefined {
  const [[name, value] = [], ...more] = Object.entries<unknown>(
    nodeId && input ? (input as Record<string, unknown>) : {},
  );
  return name === "message" && typeof value === "string" && more.length === 0 ? value : undefined;
}

/** Adds an approval, or updates it in its place. A decision is final. */
export function withApproval(approvals: readonly Approval[], approval: Approval): readonly Approval[] {
  if (!approvals.some(({ id }) => id === approval.id)) return [...approvals, approval];
  return approvals.map((held) => (held.id === approval.id && held.status === "pending" ? approval : held));
}

/** Toggles an option. Where only one answer applies, it replaces any other. */
export function pick(question: Question, { picked, typed }: Choice, option: string): Choice {
  if (picked.includes(option)) return { picked: picked.filter((other) => other !== option), typed };
  return question.multiple ? { picked: [...picked, option], typed } : { picked: [option], typed: "" };
}

export function write(question: Question, { picked }: Choice, typed: string): Choice {
  return { picked: question.multiple ? picked : [], typed };
}

export function answerOf({ picked, typed }: Choice): string {
  return [...picked, typed.trim()].filter(Boolean).join(", ");
}
