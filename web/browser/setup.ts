import { afterAll, beforeEach } from "vitest";
import { chromiumPath, closeChromium } from "./chromium";

const NO_CHROMIUM = "Chromium was not found: put it on PATH or name it in CHROMIUM_PATH";
if (!chromiumPath) {
  if (process.env.CI === "true") throw new Error(NO_CHROMIUM);
  process.stderr.write(`Skipping the browser tests. ${NO_CHROMIUM}.\n`);
}
beforeEach(({ skip }) => skip(!chromiumPath, NO_CHROMIUM));
afterAll(closeChromium);
