// Writes the types of /api/v1, from the OpenAPI document of a server that is started for the purpose.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import openapiTS, { astToString } from "openapi-typescript";

const binary = path.resolve(process.env.LARKPAL_BIN ?? path.join(import.meta.dirname, "../../bin/larkpal"));
const home = mkdtempSync(path.join(tmpdir(), "larkpal-types-"));
const env = { HOME: home, LARKPAL_GATEWAY_HOST: "127.0.0.1", LARKPAL_GATEWAY_PORT: "0", LARKPAL_LOG_LEVEL: "error" };
const server = spawn(binary, ["serve"], { env, cwd: home, stdio: ["ignore", "pipe", "inherit"] });

async function origin() {
  for await (const line of createInterface(server.stdout)) {
    const link = /http:\S+/.exec(line)?.[0];
    if (link) return new URL(link).origin;
  }
  throw new Error(`${binary} did not start`);
}

try {
  const response = await fetch(`${await origin()}/api/v1/openapi.json`);
  // The client's base URL has the prefix.
  const document = (await response.text()).replaceAll('"/api/v1/', '"/');
  const types = await openapiTS(document, { defaultNonNullable: false, emptyObjectsUnknown: true });
  writeFileSync(path.join(import.meta.dirname, "../src/api/schema.d.ts"), astToString(types));
} finally {
  if (server.kill("SIGKILL")) await once(server, "exit");
  rmSync(home, { recursive: true });
}
