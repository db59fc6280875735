import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

export const binary = path.resolve(process.env.LARKPAL_BIN ?? path.join(import.meta.dirname, "../../bin/larkpal"));

const SECRET = "a-secret-for-the-browser-tests-only";

/** Calls the API as a program would, and returns the body of its success. */
export async function call<Body>(
  url: string,
  token: string,
  body?: object,
  method = body ? "POST" : "GET",
): Promise<Body> {
  const headers = new Headers([
    token === SECRET ? ["X-Internal-Secret", SECRET] : ["Authorization", `Bearer ${token}`],
  ]);
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${url}: ${await response.text()}`);
  return (await response.json()) as Body;
}

/** The real server, in a scratch home that lasts as long as the test. */
export class LarkPal {
  /** The sign-in link that it printed last. */
  link = "";
  readonly #home = mkdtempSync(path.join(tmpdir(), "larkpal-browser-"));
  readonly #env: Record<string, string>;
  #process: ChildProcess | undefined;

  constructor(env: Record<string, string> = {}) {
    this.#env = { ...env, LARKPAL_API_SECRET: SECRET, HOME: this.#home, LARKPAL_GATEWAY_HOST: "127.0.0.1" };
    onTestFinished(async () => {
      await this.stop("SIGKILL");
      rmSync(this.#home, { recursive: true });
    });
  }

  get origin(): string {
    return new URL(this.link).origin;
  }

  /** Returns a token of the default tenant: the operator's, or another's with the role of a user. */
  async token(openId = "operator"): Promise<string> {
    const identity = { tenantKey: "default", openId, role: openId === "operator" ? "admin" : "user" };
    return (await call<{ token: string }>(`${this.origin}/api/chat/auth`, SECRET, identity)).token;
  }

  /** Posts to /api/v1 as the operator, and returns the answer's data. */
  async post<Data = { id: string }>(route: string, body: object = {}): Promise<Data> {
    return (await call<{ data: Data }>(`${this.origin}/api/v1${route}`, await this.token(), body)).data;
  }

  /** Adds a provider for a model that `serveModel` serves, and returns the model's id. */
  async addModel(served: { LARKPAL_AGENT_LLM_BASE_URL: string }): Promise<string> {
    const config = { base_url: served.LARKPAL_AGENT_LLM_BASE_URL };
    const provider = await this.post("/model-providers", { name: "local", type: "ollama", config });
    return (await this.post(`/model-providers/${provider.id}/models`, { model_id: "scripted" })).id;
  }

  /** Starts it on a free port, or again on the port that it had. */
  async start(): Promise<this> {
    const env = { ...this.#env, LARKPAL_GATEWAY_PORT: this.link ? new URL(this.link).port : "0" };
    const child = spawn(binary, ["serve"], { env, cwd: this.#home });
    let log = "";
    child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
    await once(child, "spawn");
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      const link = /http:\S+#code=\S+/.exec(line)?.[0];
      if (!link) continue;
      this.link = link;
      return this;
    }
    throw new Error(`${binary} printed no sign-in link:\n${log}`);
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, "exit");
  }
}
