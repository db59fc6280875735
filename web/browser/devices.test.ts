import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { openBrowser } from "./chromium";
import { LarkPal } from "./larkpal";
import { FOREVER, gate, lastMessage, serve, serveModel } from "./loopback";
import {
  answerText,
  ask,
  button,
  exchanges,
  expectStoredAnswers,
  input,
  openTab,
  sendFrom,
  signedInTab,
  token,
  twoTabs,
} from "./tab";

test("an answer streams to two tabs, also across a reload", async () => {
  const forecast = gate();
  const url = await serve((_, response) => void forecast.opened.then(() => response.end("sunny")));
  const model = await serveModel((request) =>
    lastMessage(request).includes("sunny")
      ? ["It is ", "sunny."]
      : ["Let me look 😀.", { name: "weather", arguments: {} }],
  );
  const server = await new LarkPal().start();
  const tool = await server.post("/tools", {
    name: "weather",
    type: "http",
    description: "The forecast",
    config: { url, timeout_ms: 120_000 },
  });
  await server.post("/agents", {
    name: "Ada",
    system_prompt: "Help.",
    model_id: await server.addModel(model),
    tool_ids: [tool.id],
  });
  const tabs = await twoTabs(server);
  const [asker, watcher] = tabs;
  expect(asker.url()).not.toContain("code");

  await button(asker, "Agent: Ada (draft)").waitFor();
  await ask(asker, "你好 😀, what can you do?");
  await Promise.all(tabs.map((tab) => tab.getByText(/Running · [1-9]\d* s/).waitFor()));
  const before = await answerText(watcher);
  expect(before).not.toBe("");
  expect(watcher.url()).toBe(asker.url());

  await watcher.reload();
  await exchanges(watcher, "running").waitFor();
  expect(await answerText(watcher)).toContain(before);
  forecast.open();

  for (const tab of tabs) {
    await exchanges(tab, "completed").waitFor();
    await tab.locator("[data-markdown] + [data-tool=done] + [data-markdown]").waitFor();
    await tab.getByRole("link", { name: "你好 😀" }).waitFor();
    await tab.getByRole("img", { name: "Answering" }).waitFor({ state: "detached" });
    await expectStoredAnswers(tab);
  }
  expect(await answerText(watcher)).toBe(await answerText(asker));
});

test("the other tab stops an answer, sees the queued prompt run, and deletes the conversation", async () => {
  const model = await serveModel((request) => ["Well, ", lastMessage(request).endsWith("first") ? FOREVER : "yes."]);
  const tabs = await twoTabs(await new LarkPal(model).start());
  const [asker, other] = tabs;
  await ask(asker, "first");
  await ask(asker, "second");
  await exchanges(other, "queued").getByText("second").waitFor();
  await other.locator("[data-markdown]").first().waitFor();
  await button(other, "Stop").click();
  for (const tab of tabs) {
    await exchanges(tab, "cancelled").getByText("Stopped").waitFor();
    await exchanges(tab, "completed").waitFor();
    await expectStoredAnswers(tab);
  }

  await input(asker).fill("a draft");
  await other.getByRole("link", { name: "first" }).hover();
  await button(other, "More actions").click();
  await other.getByRole("menuitem", { name: "Delete" }).click();
  await other.getByRole("alertdialog").getByRole("button", { name: "Delete" }).click();
  for (const tab of tabs) await tab.getByText("Your conversations will appear here.").waitFor();
  expect(await input(asker).inputValue()).toBe("a draft");
});

test("a second tab, in Chinese, approves a tool call and answers questions", async () => {
  const questions = [
    { question: "Which teas?", options: ["Green", "Black", "Oolong"], multiple: true },
    { question: "When?", options: ["Now"] },
  ];
  const turns = [
    ["I will save the order.", { name: "workdir_write", arguments: { path: "order.md", content: "<b>tea</b>" } }],
    [{ name: "workdir_write", arguments: { path: "menu.txt", content: "" } }],
    [{ name: "ask_user", arguments: { questions } }],
    ["Ordered."],
  ];
  const model = await serveModel(() => turns.shift() ?? []);
  const settings = { ...model, LARKPAL_AGENT_APPROVE_TOOLS: "*_write", LARKPAL_AGENT_ASK_USER: "true" };
  const server = await new LarkPal(settings).start();
  const first = await openTab(await openBrowser(), server.link);
  await first.getByText("1 device").waitFor();
  await sendFrom(server.origin, await token(first), {
    prompt: "Order tea",
    attachments: [{ name: "menu.txt", contentBase64: btoa("tea") }],
  });
  const card = (tab: Page, status: string) => tab.locator(`[data-approval=${status}]`);
  await card(first, "pending").getByText('"content": "<b>tea</b>"').waitFor();

  const second = await signedInTab(first.url(), await token(first), { locale: "zh-CN" });
  await button(second, "允许").click();
  await card(first, "allowed").getByText("order.md").waitFor();
  await card(first, "pending").getByText("menu.txt").waitFor();
  await button(first, "Deny").click();

  await button(second, "Green").click();
  await button(second, "Oolong").click();
  expect(await button(second, "提交").isDisabled()).toBe(true);
  await button(second, "Now").click();
  const when = second.getByRole("group", { name: "When?" }).getByRole("textbox");
  await when.fill("明天");
  await when.press("Enter");

  await exchanges(first, "completed").waitFor();
  await second.reload();
  for (const tab of [first, second]) {
    await exchanges(tab, "completed").getByRole("listitem").getByText("menu.txt").waitFor();
    await card(tab, "denied").getByText("menu.txt").waitFor();
    await tab.locator("[data-approval=allowed] + [data-tool=done]").waitFor();
    expect(await card(tab, "allowed").locator("dd").allInnerTexts()).toEqual(["Green, Oolong", "明天"]);
    expect(await card(tab, "pending").count()).toBe(0);
  }
});

test("an approval shows a long number as the tool will get it, and goes with its conversation", async () => {
  const id = "12345678901234567891";
  const server = await new LarkPal().start();
  const config = { code: "function main() {}", requires_approval: true };
  const tool = await server.post("/tools", { name: "refund", type: "code", description: "Refunds", config });
  const model_id = await server.addModel(await serveModel(() => [{ name: "refund", arguments: `{"order":${id}}` }]));
  await server.post("/agents", { name: "Ada", system_prompt: "Help.", model_id, tool_ids: [tool.id] });
  const tab = await openTab(await openBrowser(), server.link);
  await button(tab, "Agent: Ada (draft)").waitFor();
  await ask(tab, "Refund it");
  expect(await tab.locator("[data-approval=pending]").innerText()).toContain(id);

  const waiting = tab.getByRole("img", { name: "1 waiting for your answer" });
  await waiting.waitFor();
  await tab.getByRole("link", { name: "Refund it" }).hover();
  await button(tab, "More actions").click();
  await tab.getByRole("menuitem", { name: "Delete" }).click();
  await button(tab, "Delete").click();
  await waiting.waitFor({ state: "detached" });
});

test("a tab with a draft stays where it is, and offers the answer", async () => {
  const [asker, writer] = await twoTabs(await new LarkPal(await serveModel(() => ["Hello", FOREVER])).start());
  await input(writer).fill("half a thought");
  await ask(asker, "hello");
  await writer.getByRole("link", { name: "hello Answering now" }).click();
  await writer.locator("[data-markdown]").first().waitFor();
  await writer.getByRole("link", { name: "New chat" }).click();
  expect(await input(writer).inputValue()).toBe("half a thought");
});
