import { existsSync } from "node:fs";
import path from "node:path";
import { chromium, type Browser, type BrowserContext, type BrowserContextOptions } from "playwright-core";
import { expect, onTestFinished } from "vitest";

/** Returns the first of the programs that is on PATH. */
export function findProgram(...names: string[]): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((dir) => names.map((name) => path.join(dir, name)))
    .find((file) => existsSync(file));
}

export const chromiumPath = process.env.CHROMIUM_PATH ?? findProgram("chromium", "chromium-browser", "google-chrome");

let running: Promise<Browser> | undefined;

export async function closeChromium(): Promise<void> {
  await (await running)?.close();
  running = undefined;
}

/** Opens a browser with a new profile. An uncaught error or a breach of the page's security policy fails the test. */
export async function openBrowser(options: BrowserContextOptions = {}): Promise<BrowserContext> {
  running ??= chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });
  const context = await (
    await running
  ).newContext({
    locale: "en-US",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const faults: string[] = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return context;
}
