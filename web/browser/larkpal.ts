import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

const binary = path.resolve(process.env.LARKPAL_BIN ?? path.join(import.meta.dirname, "../../bin/larkpal"));

/** The real server, in a scratch home that lasts as long as the test. */
export class LarkPal {
  /** The sign-in link that it printed last. */
  link = "";
  readonly #home = mkdtempSync(path.join(tmpdir(), "larkpal-browser-"));
  readonly #env: Record<string, string>;
  #process: ChildProcess | undefined;

  constructor(env: Record<string, string> = {}) {
    this.#env = { ...env, HOME: this.#home, LARKPAL_GATEWAY_HOST: "127.0.0.1" };
    onTestFinished(async () => {
      await this.stop("SIGKILL");
      rmSync(this.#home, { recursive: true });
    });
  }

  get origin(): string {
    return new URL(this.link).origin;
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
