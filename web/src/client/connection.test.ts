import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Connection, HANDSHAKE_TIMEOUT_MS, MAX_BACKOFF_MS, SILENCE_TIMEOUT_MS } from "./connection";
import { TestSocket } from "./testSocket";

const listener = { onOpen: vi.fn(), onFrame: vi.fn(), onDrop: vi.fn() };
let connection: Connection;

beforeEach(() => {
  vi.useFakeTimers();
  vi.stubGlobal("WebSocket", TestSocket);
  TestSocket.all = [];
  connection = new Connection("ws://localhost/ws/chat?token=t", listener);
  connection.start();
});

afterEach(() => {
  connection.stop();
  expect(vi.getTimerCount()).toBe(0);
  vi.resetAllMocks();
  vi.restoreAllMocks();
});

/** Drops the socket and returns how long the next one took. */
function backoff(): number {
  const start = Date.now();
  TestSocket.latest.drop();
  vi.advanceTimersToNextTimer();
  return Date.now() - start;
}

test("sends nothing before the handshake, and answers pings", () => {
  connection.send({ type: "pong" });
  expect(TestSocket.latest.sent).toEqual([]);
  TestSocket.latest.establish();
  TestSocket.latest.receive({ type: "ping" });
  expect(TestSocket.latest.sent).toEqual([{ type: "pong" }]);
});

test("resumes after the last frame that had a cursor, known or not", () => {
  TestSocket.latest.establish();
  TestSocket.latest.receive(
    { type: "chat.delta", cursor: "1" },
    { type: "novel", cursor: "2+/" },
    { type: "presence" },
  );
  backoff();
  TestSocket.latest.establish();
  expect(Object.fromEntries(TestSocket.latest.url.searchParams)).toEqual({ token: "t", cursor: "2+/" });
  expect(listener.onOpen.mock.calls).toEqual([[false], [true]]);
});

test("replaces a silent socket, and ignores what it delivers late", () => {
  const first = TestSocket.latest;
  first.establish();
  vi.advanceTimersByTime(SILENCE_TIMEOUT_MS - 1);
  first.receive({ type: "ping" });
  vi.advanceTimersByTime(SILENCE_TIMEOUT_MS - 1);
  expect(first.closed).toBe(false);

  vi.advanceTimersByTime(1000);
  first.receive({ type: "chat.delta", cursor: "late" });
  first.drop();
  expect(first.closed).toBe(true);
  expect(TestSocket.all).toHaveLength(2);
  expect(listener.onFrame).not.toHaveBeenCalled();
  expect(listener.onDrop.mock.calls).toEqual([["lost"]]);
});

test("gives up on a handshake that hangs", () => {
  vi.advanceTimersByTime(HANDSHAKE_TIMEOUT_MS + 1000);
  expect(listener.onDrop.mock.calls).toEqual([["refused"]]);
  expect(TestSocket.all).toHaveLength(2);
});

test("backs off exponentially with jitter, and starts over after a success", () => {
  const random = vi.spyOn(Math, "random").mockReturnValue(1);
  expect(Array.from({ length: 7 }, backoff)).toEqual([500, 1000, 2000, 4000, 8000, MAX_BACKOFF_MS, MAX_BACKOFF_MS]);
  random.mockReturnValue(0);
  expect(backoff()).toBe(MAX_BACKOFF_MS / 2);
  TestSocket.latest.establish();
  expect(backoff()).toBe(250);
});

test("retryNow skips the backoff but never opens a second socket", () => {
  TestSocket.latest.drop();
  connection.retryNow();
  connection.retryNow();
  vi.advanceTimersByTime(1000);
  expect(TestSocket.all).toHaveLength(2);
});

test("stops when the token has expired", () => {
  TestSocket.latest.establish();
  TestSocket.latest.drop(4001);
  connection.retryNow();
  vi.runAllTimers();
  expect(listener.onDrop.mock.calls).toEqual([["expired"]]);
  expect(TestSocket.all).toHaveLength(1);
});
