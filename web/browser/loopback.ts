import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { plainText } from "../src/client/json";

/** Serves until the test ends, and returns the origin. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

interface Call {
  name: string;
  /** A value, or its JSON. */
  arguments: object | string;
}

/** Text, a call of a tool, or something to wait for. */
type Piece = string | Call | Promise<unknown>;

interface ModelRequest {
  model: string;
  messages: { role: string; content: string }[];
}

/** Holds an answer for as long as the test lasts. */
export const FOREVER = new Promise(() => undefined);

/** Holds an answer until the test opens it. */
export function gate(): { opened: Promise<void>; open: () => void } {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

export const lastMessage = ({ messages }: ModelRequest) => messages.at(-1)?.content ?? "";

function callDelta(index: number, call: Call): object {
  const written = { name: call.name, arguments: plainText(call.arguments) };
  return { tool_calls: [{ index, id: `call_${index}`, type: "function", function: written }] };
}

/** Serves an OpenAI-style model that answers every request with the pieces, and returns LarkPal's settings for it. */
export async function serveModel(pieces: (request: ModelRequest) => Iterable<Piece>, pauseMs = 0) {
  const origin = await serve((request, response) => {
    const send = (delta: object, finish: string | null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    void (async () => {
      let calls = 0;
      for (const piece of pieces((await json(request)) as ModelRequest)) {
        if (response.destroyed) return;
        if (piece instanceof Promise) await piece;
        else send(typeof piece === "string" ? { content: piece } : callDelta(calls++, piece), null);
        await sleep(pauseMs);
      }
      send({}, calls > 0 ? "tool_calls" : "stop");
      response.end("data: [DONE]\n\n");
    })();
  });
  return {
    LARKPAL_AGENT_LLM_BASE_URL: `${origin}/v1`,
    LARKPAL_AGENT_LLM_MODEL: "scripted",
    LARKPAL_AGENT_LLM_API_KEY: "dummy",
  };
}
