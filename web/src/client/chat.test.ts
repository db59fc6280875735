import { beforeEach, describe, expect, test, vi } from "vitest";
import { ApiError, type Api } from "./api";
import { Chat } from "./chat";
import { Conversations } from "./conversations";
import { Link } from "./link";
import { TestSocket } from "./testSocket";
import type { Message, RunStatus } from "./wire";

const api = {
  checkToken: vi.fn<Api["checkToken"]>(),
  conversations: vi.fn<Api["conversations"]>(),
  history: vi.fn<Api["history"]>(),
  remove: vi.fn<Api["remove"]>(),
  cancel: vi.fn<Api["cancel"]>(),
  decide: vi.fn<Api["decide"]>(),
};
const onNavigate = vi.fn();
let browserStorage: Storage;
let chat: Chat;

function memoryStorage(): Storage {
  const items = new Map<string, string>();
  return {
    get length() {
      return items.size;
    },
    key: (i) => [...items.keys()][i] ?? null,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
    clear: () => items.clear(),
  };
}

function openTab(user = "ann"): Chat {
  const tabStorage = memoryStorage();
  const tab = new Chat({
    api,
    link: new Link("ws://localhost/", api, vi.fn()),
    conversations: new Conversations(api),
    name: "larkpal",
    follows: true,
    user,
    tabStorage,
    browserStorage,
    onNavigate,
  });
  tab.attach();
  tab.link.connection.start();
  TestSocket.latest.establish();
  return tab;
}

const settle = () => vi.advanceTimersByTimeAsync(0);
const receive = (...frames: object[]) => TestSocket.latest.receive(...frames);
const time = (n: number) => new Date(n * 1000).toISOString();
const prompt = (n: number) => ({ content: `question ${n}`, channel: "web", created_at: time(n) });
const frame = (n: number, type: string, data: object, more = {}) => ({
  type: `chat.${type}`,
  conversation_id: "c",
  run_id: `r${n}`,
  cursor: "k",
  data,
  ...more,
});
const begin = (n: number) => [frame(n, "message", prompt(n)), frame(n, "start", { model: "m" })];
const delta = (n: number, text: string) => frame(n, "delta", { delta: text });
const end = (n: number, status = "completed") =>
  frame(n, "end", { status, finish_reason: "stop", usage: { total_tokens: 1 } });
const snapshot = (n: number, content: string, tool_calls: object[] = [], approvals: object[] = []) =>
  frame(n, "snapshot", {
    status: "running",
    model: "m",
    content,
    thinking: "",
    tool_calls,
    approvals,
    prompt: prompt(n),
  });
const tool = (data: object) => ({ tool_call_id: "t", tool_name: "search", ...data });
const contents = () => chat.thread.state.runs.map((run) => run.content);
const sentPrompts = () => TestSocket.latest.sent.filter((sent) => sent.type === "chat.send");

function stored(n: number, content: string, status: RunStatus = "completed"): [Message, Message] {
  const common = { runId: `r${n}`, channel: "web", createdAt: time(n) };
  return [
    { ...common, role: "user", content: `question ${n}`, status: "completed" },
    { ...common, role: "assistant", content, status },
  ];
}

async function openWith(messages: Message[], nextCursor: string | null = null) {
  api.history.mockResolvedValueOnce({ messages, nextCursor });
  chat.open("c");
  await settle();
}

function send(text: string): string {
  chat.drafts.write(text);
  chat.send();
  return chat.outbox.state.prompts.at(-1)?.key ?? "";
}

function reconnect() {
  TestSocket.latest.drop();
  chat.link.connection.retryNow();
  TestSocket.latest.establish();
}

beforeEach(async () => {
  vi.useFakeTimers();
  vi.clearAllTimers();
  vi.resetAllMocks();
  vi.stubGlobal("WebSocket", TestSocket);
  api.checkToken.mockResolvedValue({});
  api.conversations.mockResolvedValue({ sessions: [], nextCursor: null });
  api.history.mockResolvedValue({ messages: [], nextCursor: null });
  browserStorage = memoryStorage();
  chat = openTab();
  await settle();
});

describe("approvals and attachments", () => {
  const request = (id: string, status = "pending") => ({ approval_id: id, status, tool_call_id: "t", arguments: {} });
  const statuses = () => chat.thread.state.runs[0]?.approvals.map(({ id, status }) => `${id} ${status}`);

  test("a request is decided in its place, and expires with its run", async () => {
    await openWith([]);
    receive(snapshot(1, "", [], [request("a")]), frame(1, "approval", request("b")));
    receive(frame(1, "approval", request("a", "allowed")));
    expect(statuses()).toEqual(["a allowed", "b pending"]);
    receive(end(1, "error"));
    expect(statuses()).toEqual(["a allowed", "b expired"]);
  });

  test("history and the stream both give them", async () => {
    const [asked, answer] = stored(1, "ok");
    const attachments = [{ name: "单.txt", size: 3 }];
    await openWith([
      { ...asked, attachments },
      { ...answer, approvals: [{ approvalId: "a", toolUseId: "t", status: "denied", input: { n: 1 } }] },
    ]);
    receive(frame(2, "message", { ...prompt(2), attachments }));
    expect(chat.thread.state.runs).toMatchObject([
      { attachments, approvals: [{ id: "a", toolCallId: "t", status: "denied", input: { n: 1 } }] },
      { attachments },
    ]);
  });

  test("an answer that is lost can be given again, and a late one says so", async () => {
    api.decide.mockRejectedValueOnce(new TypeError("offline"));
    expect(await chat.decide("a", true, {})).toBe(false);
    expect(chat.state.notice).toEqual({ kind: "unreachable" });
    expect(await chat.decide("a", true, {})).toBe(true);
    expect(chat.state.notice).toBeNull();

    api.decide.mockRejectedValueOnce(new ApiError({ code: 10005, message: "no longer open" }));
    expect(await chat.decide("b", false, {})).toBe(true);
    expect(chat.state.notice).toEqual({ kind: "settled" });
  });
});

describe("folding frames", () => {
  beforeEach(() => openWith([]));

  test("builds a tool call where it was made", () => {
    receive(...begin(1), frame(1, "thinking", { delta: "hm" }), delta(1, "好😀"));
    receive(
      frame(1, "tool_call", tool({ status: "start", arguments: "" })),
      frame(1, "tool_call", tool({ status: "delta", arguments_delta: '{"q"' })),
    );
    expect(chat.thread.state.runs[0]).toMatchObject({ thinking: "hm", toolCalls: [{ input: '{"q"', at: 3 }] });
    receive(
      frame(1, "tool_call", tool({ status: "progress", elapsed_seconds: 0, arguments: { q: 1 } })),
      frame(1, "tool_call", tool({ status: "progress", elapsed_seconds: 2 })),
    );
    expect(chat.thread.state.runs[0]?.toolCalls).toMatchObject([{ input: { q: 1 }, elapsedMs: 2000 }]);
    receive(
      frame(1, "tool_call", tool({ status: "end", result: { status: "success", output: "found" }, duration_ms: 2100 })),
    );
    expect(chat.thread.state.runs[0]?.toolCalls).toMatchObject([{ status: "end", output: "found", failed: false }]);
  });

  test("a snapshot replaces the run, and counts offsets in code points", () => {
    receive(...begin(1), delta(1, "withdrawn"));
    receive(snapshot(1, "好😀!", [tool({ status: "progress", content_offset: 2 })]), delta(1, "?"));
    expect(chat.thread.state.runs).toMatchObject([{ content: "好😀!?", toolCalls: [{ at: 3 }] }]);
  });

  test("a failure keeps the text and ends the tool calls", () => {
    receive(snapshot(1, "part", [tool({ status: "progress", content_offset: 4 })]));
    receive(frame(1, "error", { code: 60004, message: "cut" }), end(1, "error"));
    expect(chat.thread.state.runs).toMatchObject([
      { status: "error", content: "part", error: { code: 60004 }, toolCalls: [{ status: "end", failed: true }] },
    ]);
  });

  test("a conversation is busy until its last run ends", () => {
    receive(...begin(1), frame(2, "message", prompt(2)), end(1));
    expect([...chat.thread.state.busy]).toEqual(["c"]);
    receive(end(2, "cancelled"));
    expect([...chat.thread.state.busy]).toEqual([]);
  });

  test("unknown frames and a repeated acknowledgement change nothing", () => {
    receive(...begin(1), delta(1, "a"));
    const before = chat.thread.state;
    receive(frame(1, "novel", {}), { type: "novel" }, frame(1, "message", prompt(1)));
    expect(chat.thread.state).toBe(before);
  });
});

describe("history", () => {
  test("the stream wins over a running answer", async () => {
    chat.drafts.write("stay here");
    receive(snapshot(2, "abc"));
    await openWith([...stored(1, "old"), ...stored(2, "a", "running")]);
    receive(delta(2, "d"));
    expect(contents()).toEqual(["old", "abcd"]);
  });

  test("a stream that is behind history adds nothing twice", async () => {
    await openWith([...stored(1, "whole"), ...stored(2, "ab", "running")]);
    receive(...begin(1), delta(1, "whole"), end(1), ...begin(2), delta(2, "abc"));
    expect(contents()).toEqual(["whole", "abc"]);
  });

  test("a page may end between a prompt and its answer", async () => {
    const [question, answer] = stored(2, "two");
    await openWith([answer, ...stored(3, "three")], "older");
    api.history.mockResolvedValueOnce({ messages: [...stored(1, "one"), question], nextCursor: null });
    await chat.thread.loadMore();
    expect(api.history).toHaveBeenLastCalledWith("c", "older");
    expect(contents()).toEqual(["one", "two", "three"]);
  });

  test("a page for a conversation that was left is dropped", async () => {
    api.history.mockResolvedValueOnce({ messages: stored(1, "late"), nextCursor: null });
    chat.open("c");
    chat.open("other");
    await settle();
    expect(contents()).toEqual([]);
  });

  test("a resync reloads, and leaves neither a gap nor a run that never ends", async () => {
    await openWith(stored(1, "one"));
    receive(...begin(2));
    api.history.mockResolvedValueOnce({ messages: stored(90, "ninety"), nextCursor: "older" });
    api.conversations.mockClear();
    receive({ type: "resync" }, snapshot(91, "live"));
    await settle();
    expect(contents()).toEqual(["ninety", "live"]);
    expect(api.conversations).toHaveBeenCalledOnce();
  });

  test("a page of the list does not undo what the socket said meanwhile", async () => {
    const session = (id: string, n: number) => ({ id, title: "stale", updatedAt: time(n), activeRunId: null });
    api.conversations.mockResolvedValueOnce({
      sessions: [session("a", 3), session("b", 2), session("c", 1)],
      nextCursor: null,
    });
    const loading = chat.conversations.reload();
    receive(
      { type: "conversation.deleted", data: { id: "b" } },
      { type: "conversation.updated", data: { id: "c", title: "fresh", updated_at: time(4), active_run_id: null } },
    );
    await loading;
    expect(chat.conversations.state.items).toMatchObject([{ id: "c", title: "fresh" }, { id: "a" }]);
  });
});

describe("unsent text", () => {
  test("a prompt is sent again with its key, also by a new tab, until it is acknowledged", () => {
    const key = send("hello");
    const first = sentPrompts();
    expect(first).toMatchObject([{ data: { message: "hello", idempotency_key: key } }]);
    reconnect();
    expect(sentPrompts()).toEqual(first);
    chat = openTab();
    expect(sentPrompts()).toEqual(first);

    receive(frame(1, "message", prompt(1), { request_id: key }));
    expect(onNavigate.mock.calls).toEqual([["c"]]);
    chat = openTab();
    expect(sentPrompts()).toEqual([]);
  });

  test("prompts and a draft written before the first acknowledgement join its conversation", () => {
    const key = send("first");
    send("second");
    chat.drafts.write("third");
    expect(sentPrompts()).toHaveLength(1);
    receive(frame(1, "message", prompt(1), { request_id: key }));
    expect(sentPrompts()[1]?.data).toMatchObject({ message: "second", conversation_id: "c" });
    expect(chat.drafts.state.text).toBe("third");
  });

  test("a refused prompt waits for the user, who can edit it", () => {
    const key = send("hello");
    receive({ type: "chat.error", request_id: key, data: { code: 10006, message: "too many" } });
    reconnect();
    expect(sentPrompts()).toEqual([]);
    chat.edit(key);
    expect(chat.drafts.state.text).toBe("hello");
    expect(chat.outbox.state.prompts).toEqual([]);
  });

  test("a prompt over the limit in bytes stays a draft", () => {
    send("好".repeat(400_000));
    expect(sentPrompts()).toEqual([]);
    expect(chat.drafts.state.text).toHaveLength(400_000);
    expect(chat.state.notice).toEqual({ kind: "too-large" });
  });

  test("what was written for a deleted conversation moves to the start page", async () => {
    await openWith([]);
    send("sent");
    chat.drafts.write("typed");
    receive({ type: "conversation.deleted", data: { id: "c" } });
    expect(onNavigate.mock.calls).toEqual([[null]]);
    expect(chat.drafts.state.text).toBe("typed");
    expect(chat.outbox.state.prompts).toMatchObject([
      { text: "sent", conversationId: null, refusal: { kind: "gone" } },
    ]);
  });

  test("it outlives its tab, but is not shown to another user", () => {
    send("sent");
    chat.drafts.write("typed");
    expect(openTab().drafts.state.text).toBe("typed");
    expect(openTab("bob").drafts.state.text).toBe("");
    expect(sentPrompts()).toEqual([]);
  });
});

describe("the start page", () => {
  test("follows a run begun elsewhere, but only once", () => {
    receive(...begin(1), delta(1, "a"));
    expect(contents()).toEqual(["a"]);
    chat.open(null);
    receive(delta(1, "b"), snapshot(1, "ab"));
    expect(onNavigate.mock.calls).toEqual([["c"]]);
  });

  test("stays while it has a draft", () => {
    chat.drafts.write("mine");
    receive(...begin(1));
    expect(onNavigate).not.toHaveBeenCalled();
  });

  test("replaces an unknown conversation", async () => {
    api.history.mockRejectedValueOnce(new ApiError({ code: 10003, message: "not found" }));
    chat.open("c");
    await settle();
    expect(onNavigate.mock.calls).toEqual([[null]]);
    expect(chat.state.notice).toEqual({ kind: "gone" });
  });
});
