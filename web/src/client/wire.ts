// What the server sends, as far as the console reads it. See docs/protocol.md.

export const MAX_TEXT_BYTES = 1 << 20;
export const MAX_FRAME_BYTES = 16 << 20;
export const MAX_FILES = 100;

/** As an agent's id, the server's own runtime. */
export const DEFAULT_AGENT = "default";

export const ErrorCode = {
  invalid: 10000,
  unauthenticated: 10001,
  notFound: 10003,
  conflict: 10005,
  unavailable: 10008,
} as const;

export type RunStatus = "queued" | "running" | "completed" | "cancelled" | "error";
export type FinishReason = "stop" | "length" | "tool_calls" | "cancelled" | "error";
export type ToolStatus = "start" | "progress" | "end";

export interface Failure {
  code: number;
  message: string;
}

/** What is wrong with one field of a request, which is named as in `config.headers` or `tool_ids[2]`. */
export interface FieldFailure {
  field: string;
  message: string;
}

export interface Conversation {
  id: string;
  title: string;
  updatedAt: string;
  activeRunId: string | null;
  /** Absent where the server's runtime answers. */
  agentId?: string;
}

export interface ConversationPage {
  sessions: Conversation[];
  nextCursor: string | null;
}

interface StoredToolCall {
  toolUseId: string;
  toolName: string;
  status: ToolStatus;
  input: unknown;
  output: string;
  isError: boolean;
  durationMs: number;
  contentOffset: number;
}

export interface Question {
  question: string;
  options?: string[];
  multiple?: boolean;
}

export interface Decision {
  status: "pending" | "allowed" | "denied" | "expired";
  /** By the text of the question. */
  answers?: Record<string, string>;
  channel?: string;
}

export interface StoredApproval extends Decision {
  approvalId: string;
  toolUseId?: string;
  toolName?: string;
  input: unknown;
  questions?: Question[];
}

export interface Attachment {
  name: string;
  size: number;
}

/** An attachment with its content. */
export interface Upload extends Attachment {
  base64: string;
}

export interface Usage {
  promptTokens: number;
  completionTokens: number;
  costUsd?: number;
}

/** How far a tool says that it has got, in units of its own. */
export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

export interface Message {
  runId: string;
  role: "user" | "assistant";
  content: string;
  channel: string;
  status: RunStatus;
  createdAt: string;
  attachments?: Attachment[];
  model?: string;
  thinking?: string;
  toolCalls?: StoredToolCall[];
  approvals?: StoredApproval[];
  finishReason?: FinishReason;
  usage?: Usage;
  error?: Failure;
}

export interface HistoryPage {
  messages: Message[];
  nextCursor: string | null;
}

export interface Presence {
  connections: number;
  channels: Record<string, number>;
}

export interface PromptData {
  content: string;
  channel: string;
  created_at: string;
  attachments?: Attachment[];
}

export interface ToolCallData {
  status: ToolStatus | "delta";
  tool_call_id: string;
  tool_name: string;
  arguments?: unknown;
  arguments_delta?: string;
  elapsed_seconds?: number;
  progress?: Progress;
  result?: { status: "success" | "error"; output: string };
  duration_ms?: number;
}

export interface ApprovalData extends Decision {
  approval_id: string;
  node_id?: string;
  tool_call_id?: string;
  tool_name?: string;
  arguments: unknown;
  questions?: Question[];
}

interface SnapshotData {
  model: string;
  status: RunStatus;
  content: string;
  thinking: string;
  tool_calls: (ToolCallData & { content_offset: number })[];
  approvals: ApprovalData[];
  prompt: PromptData;
}

interface EndData {
  status: RunStatus;
  finish_reason: FinishReason;
  usage: { prompt_tokens: number; completion_tokens: number; cost_usd?: number };
}

type RunEvent =
  | { type: "chat.message"; data: PromptData }
  | { type: "chat.start"; data: { model: string } }
  | { type: "chat.delta" | "chat.thinking"; data: { delta: string } }
  | { type: "chat.tool_call"; data: ToolCallData }
  | { type: "chat.approval"; data: ApprovalData }
  | { type: "chat.snapshot"; data: SnapshotData }
  | { type: "chat.error"; data: Failure }
  | { type: "chat.end"; data: EndData }
  | { type: "workflow.approval"; data: ApprovalData }
  | { type: "workflow.snapshot"; data: { approvals: ApprovalData[] } }
  | { type: "workflow.execution_end" };

export type RunFrame = RunEvent & { conversation_id: string; run_id: string; request_id?: string };

type OtherFrame =
  | { type: "connection.established" | "ping" | "resync" }
  | { type: "presence"; data: Presence }
  | { type: "chat.error"; request_id?: string; data: Failure }
  | { type: "conversation.deleted"; data: { id: string } }
  | {
      type: "conversation.created" | "conversation.updated";
      data: { id: string; title: string; updated_at: string; active_run_id: string | null; agent_id: string | null };
    };

export type Frame = (RunFrame | OtherFrame) & { cursor?: string };

export type ClientFrame =
  | { type: "pong" | "live.subscribe" | "live.unsubscribe" }
  | { type: "chat.subscribe"; data: { conversation_id: string } }
  | {
      type: "chat.send";
      request_id: string;
      data: {
        message: string;
        conversation_id?: string;
        agent_id?: string;
        idempotency_key: string;
        attachments?: { name: string; content_base64: string }[];
      };
    };
