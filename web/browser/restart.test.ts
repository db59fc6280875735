import { expect, test } from "vitest";
import { LarkPal } from "./larkpal";
import { FOREVER, lastMessage, serveModel } from "./loopback";
import { ask, exchanges, expectStoredAnswers, storedTexts, twoTabs } from "./tab";

test.for(["SIGTERM", "SIGKILL"] as const)(
  "both tabs resume after %s, and a prompt written meanwhile runs once",
  async (signal) => {
    const model = await serveModel((request) => ["Well, ", lastMessage(request).endsWith("before") ? FOREVER : "yes."]);
    const server = await new LarkPal({ ...model, LARKPAL_SHUTDOWN_GRACE: "100ms" }).start();
    const tabs = await twoTabs(server);
    await ask(tabs[0], "before");
    await tabs[1].getByText("Well,").waitFor();
    await server.stop(signal);
    for (const tab of tabs) await tab.getByText("Reconnecting…").waitFor();
    await ask(tabs[1], "meanwhile");
    await tabs[1].getByText("Will be sent once connected").waitFor();

    await server.start();
    for (const tab of tabs) {
      await exchanges(tab, "completed").getByText("meanwhile", { exact: true }).first().waitFor({ timeout: 60_000 });
      expect(await exchanges(tab, "running").count()).toBe(0);
      await expectStoredAnswers(tab);
    }
    expect(await storedTexts(tabs[0], "user")).toEqual(["before", "meanwhile"]);
  },
);
