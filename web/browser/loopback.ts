import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

/** Serves until the test ends, and returns the origin. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Text, or a call of a tool. */
type Piece = string | { name: string; arguments: object };

function callDelta(index: number, call: Exclude<Piece, string>): object {
  const written = { name: call.name, arguments: JSON.stringify(call.arguments) };
  return { tool_calls: [{ index, id: `call_${index}`, type: "function", function: written }] };
}

/** Serves an OpenAI-style model that answers every request with the pieces, and returns LarkPal's settings for it. */
export async function serveModel(pieces: () => Iterable<Piece>, pauseMs = 0): Promise<Record<string, string>> {
  const origin = await serve((request, response) => {
    const send = (delta: object, finish: string | null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`);
    request.resume();
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    void (async () => {
      let calls = 0;
      for (const piece of pieces()) {
        if (response.destroyed) return;
        send(typeof piece === "string" ? { content: piece } : callDelta(calls++, piece), null);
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
