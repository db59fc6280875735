import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { findProgram } from "./chromium";
import { binary } from "./larkpal";

const devcluster = path.join(path.dirname(binary), "devcluster");

/** What `make cluster` starts, for as long as the test lasts: two nodes with Redis and PostgreSQL, behind nginx. */
export class Cluster {
  /** Debian keeps two of the programs off PATH. */
  static readonly canRun = Boolean(
    findProgram("redis-server") &&
    (findProgram("nginx") ?? existsSync("/usr/sbin/nginx")) &&
    (findProgram("initdb") ?? existsSync("/usr/lib/postgresql")),
  );

  /** Signs in at the balancer. */
  link = "";
  readonly nodes: { origin: string; pid: number }[] = [];

  get origin(): string {
    return new URL(this.link).origin;
  }

  static async start(model: Record<string, string>): Promise<Cluster> {
    const child = spawn(devcluster, ["-binary", binary, "-listen", "127.0.0.1:0"], {
      env: { ...model, PATH: process.env.PATH },
    });
    let log = "";
    child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
    await once(child, "spawn");
    onTestFinished(async () => {
      if (child.kill("SIGTERM")) await once(child, "exit");
    });

    const cluster = new Cluster();
    for await (const line of createInterface(child.stdout)) {
      const [, address, pid] = /^node +(\S+) +\(process (\d+)\)/.exec(line) ?? [];
      if (address) cluster.nodes.push({ origin: `http://${address}`, pid: Number(pid) });
      cluster.link = /http:\S+#code=\S+/.exec(line)?.[0] ?? "";
      if (cluster.link) return cluster;
    }
    throw new Error(`${devcluster} printed no sign-in link:\n${log}`);
  }
}
