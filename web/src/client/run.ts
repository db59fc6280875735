import { fromFrame, fromHistory, withApproval, type Approval } from "./approval";
import type {
  Attachment,
  Failure,
  FinishReason,
  Message,
  Progress,
  PromptData,
  RunFrame,
  RunStatus,
  ToolCallData,
  ToolStatus,
  Usage,
} from "./wire";

export interface ToolCall {
  id: string;
  name: string;
  status: ToolStatus;
  /** A JSON value, or a string while what the model wrote is not one. */
  input: unknown;
  output: string;
  failed: boolean;
  elapsedMs: number;
  progress?: Progress;
  /** The index in the run's content at which the call was made. */
  at: number;
}

/** A prompt and its answer so far. It is never modified. */
export interface Run {
  id: string;
  conversationId: string;
  /** Whether it came from the socket. One from history lags the stream, so deltas cannot be added to it. */
  live: boolean;
  prompt: string;
  attachments: readonly Attachment[];
  channel: string;
  createdAt: string;
  status: RunStatus;
  model: string;
  content: string;
  thinking: string;
  toolCalls: readonly ToolCall[];
  approvals: readonly Approval[];
  finishReason?: FinishReason;
  usage?: Usage;
  error?: Failure;
}

export function hasEnded(run: Run): boolean {
  return run.status !== "queued" && run.status !== "running";
}

/** Returns the run after the frame, or nothing if the frame continues a run that is not held. */
export function fold(run: Run | undefined, frame: RunFrame): Run | undefined {
  if (frame.type === "chat.snapshot") {
    const { prompt, status, model, content, thinking, tool_calls } = frame.data;
    const indexOf = codePointIndexer(content);
    const toolCalls = tool_calls.map((data) => foldCall(newCall(data, indexOf(data.content_offset)), data));
    const answer = { status, model, content, thinking, toolCalls, approvals: frame.data.approvals.map(fromFrame) };
    return { ...newRun(frame.run_id, frame.conversation_id, prompt), ...answer };
  }
  if (frame.type === "chat.message") {
    // A prompt that was sent twice is acknowledged twice.
    return run && (run.live || hasEnded(run)) ? run : newRun(frame.run_id, frame.conversation_id, frame.data);
  }
  if (!run?.live) return run;

  switch (frame.type) {
    case "chat.start":
      return { ...run, status: "running", model: frame.data.model };
    case "chat.delta":
      return { ...run, content: run.content + frame.data.delta };
    case "chat.thinking":
      return { ...run, thinking: run.thinking + frame.data.delta };
    case "chat.tool_call": {
      const { data } = frame;
      if (data.status === "start") return { ...run, toolCalls: [...run.toolCalls, newCall(data, run.content.length)] };
      // A model may use an id again in a later turn.
      const latest = run.toolCalls.findLast((call) => call.id === data.tool_call_id);
      return { ...run, toolCalls: run.toolCalls.map((call) => (call === latest ? foldCall(call, data) : call)) };
    }
    case "chat.approval":
      return { ...run, approvals: withApproval(run.approvals, fromFrame(frame.data)) };
    case "chat.error":
      return { ...run, error: frame.data };
    case "chat.end":
      return {
        ...run,
        status: frame.data.status,
        finishReason: frame.data.finish_reason,
        usage: {
          promptTokens: frame.data.usage.prompt_tokens,
          completionTokens: frame.data.usage.completion_tokens,
          costUsd: frame.data.usage.cost_usd,
        },
        toolCalls: run.toolCalls.map((call) =>
          call.status === "end" ? call : { ...call, status: "end", failed: true },
        ),
        approvals: run.approvals.map((a) => (a.status === "pending" ? { ...a, status: "expired" } : a)),
      };
    default:
      return run;
  }
}

/** Pairs each prompt with its answer. An answer without its prompt is left out. */
export function runsFromHistory(conversationId: string, messages: readonly Message[]): Run[] {
  const answers = new Map(messages.filter((m) => m.role === "assistant").map((m) => [m.runId, m]));
  return messages
    .filter((m) => m.role === "user")
    .map(({ runId, content, channel, createdAt, attachments }) => {
      const prompt = { content, channel, created_at: createdAt, attachments };
      const run = { ...newRun(runId, conversationId, prompt), live: false };
      const answer = answers.get(runId);
      return answer ? withAnswer(run, answer) : run;
    });
}

/** Chooses between two states of a run. An end is final; until then the stream is ahead of history. */
export function newer(held: Run | undefined, stored: Run): Run {
  return held?.live && !hasEnded(stored) ? held : stored;
}

function newRun(id: string, conversationId: string, prompt: PromptData): Run {
  return {
    id,
    conversationId,
    live: true,
    prompt: prompt.content,
    attachments: prompt.attachments ?? [],
    channel: prompt.channel,
    createdAt: prompt.created_at,
    status: "queued",
    model: "",
    content: "",
    thinking: "",
    toolCalls: [],
    approvals: [],
  };
}

function withAnswer(run: Run, answer: Message): Run {
  const { status, content, model = "", thinking = "", finishReason, usage, error } = answer;
  const indexOf = codePointIndexer(content);
  const toolCalls = (answer.toolCalls ?? []).map((call) => ({
    id: call.toolUseId,
    name: call.toolName,
    status: call.status,
    input: call.input,
    output: call.output,
    failed: call.isError,
    elapsedMs: call.durationMs,
    at: indexOf(call.contentOffset),
  }));
  const approvals = (answer.approvals ?? []).map(fromHistory);
  return { ...run, status, content, model, thinking, toolCalls, approvals, finishReason, usage, error };
}

function newCall({ tool_call_id: id, tool_name: name }: ToolCallData, at: number): ToolCall {
  return { id, name, status: "start", input: "", output: "", failed: false, elapsedMs: 0, at };
}

function foldCall(call: ToolCall, data: ToolCallData): ToolCall {
  if (data.status === "delta") {
    // A snapshot gives the arguments as a value as soon as they parse, even if more is to come.
    return typeof call.input === "string" ? { ...call, input: call.input + (data.arguments_delta ?? "") } : call;
  }
  return {
    ...call,
    status: data.status,
    input: "arguments" in data ? data.arguments : call.input,
    output: data.result?.output ?? "",
    failed: data.result?.status === "error",
    elapsedMs: data.duration_ms ?? (data.elapsed_seconds ?? 0) * 1000,
    progress: data.progress,
  };
}

/** Returns a function from code point offsets, which must not decrease, to indexes in the text. */
function codePointIndexer(text: string): (offset: number) => number {
  let index = 0;
  let passed = 0;
  return (offset) => {
    for (; passed < offset && index < text.length; passed++) index += (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
    return index;
  };
}
