import { assert, expect, test } from "vitest";
import type { Schemas } from "../src/api/client";
import { Cluster } from "./cluster";
import { openBrowser } from "./chromium";
import { call } from "./larkpal";
import { lastMessage, serveModel } from "./loopback";
import { answerText, ask, exchanges, expectStoredAnswers, openTab, signedInTab, token } from "./tab";

test("when its node is killed in mid-answer, a tab moves to the other, and the dashboard shows it", async (context) => {
  context.skip(!Cluster.canRun && process.env.CI !== "true", "it needs Redis, PostgreSQL and nginx");
  const words = Array.from({ length: 5000 }, (_, i) => `word${i} `);
  const model = await serveModel((request) => (lastMessage(request).endsWith("count") ? words : ["Still here."]), 200);
  const cluster = await Cluster.start(model);
  const asker = await openTab(await openBrowser(), cluster.link);
  await ask(asker, "count");
  await ask(asker, "are you there?");
  await asker.getByText("word1 ").waitFor();

  const operator = await token(asker);
  const read = async <Data>(origin: string, route: string) =>
    (await call<{ data: Data }>(`${origin}/api/v1/${route}`, operator)).data;
  const { runs } = await read<Schemas["LiveSnapshot"]>(cluster.origin, "live");
  const ids = await Promise.all(
    cluster.nodes.map(async ({ origin }) => (await read<Schemas["Me"]>(origin, "me")).node),
  );
  const doomed = cluster.nodes.find((_, i) => ids[i] === runs[0]?.node);
  const survivor = cluster.nodes.find((node) => node !== doomed);
  assert(doomed && survivor);

  const watcher = await signedInTab(survivor.origin + new URL(asker.url()).pathname, operator);
  const dashboard = await openTab(watcher.context(), `${survivor.origin}/dashboard`);
  const nodes = dashboard.getByRole("list", { name: "Nodes" }).getByRole("listitem");
  await dashboard.getByRole("row", { name: /count.*Answering/ }).waitFor();
  expect(await nodes.count()).toBe(2);
  await watcher.getByText("word10 ").waitFor();

  process.kill(doomed.pid, "SIGKILL");
  await dashboard.getByText("Not reporting").waitFor();
  for (const tab of [asker, watcher]) {
    await exchanges(tab, "error").getByText("10008").waitFor();
    await exchanges(tab, "completed").getByText("Still here.").waitFor();
    expect(await answerText(tab)).toContain("word0 word1 ");
    await expectStoredAnswers(tab);
  }
  await dashboard.getByText("Nothing is running").waitFor();
  await expect.poll(() => nodes.count()).toBe(1);
});
