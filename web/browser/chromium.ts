import { existsSync } from "node:fs";
import path from "node:path";
import { chromium, type BrowserContext, type BrowserContextOptions } from "playwright-core";
import { expect, onTestFinished } from "vitest";

export const chromiumPath =
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => path.join(dir, name)))
    .find((file) => existsSync(file));

/** Opens a browser with a new profile. An uncaught error or a breach of the page's security policy fails the test. */
export async function openBrowser(options: BrowserContextOptions = {}): Promise<BrowserContext> {
  const browser = await chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });
  const context = await browser.newContext({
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
    await browser.close();
    expect(faults).toEqual([]);
  });
  return context;
}
