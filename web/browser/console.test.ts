import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { openBrowser } from "./chromium";
import { LarkPal } from "./larkpal";
import { serve, serveModel } from "./loopback";
import {
  answerText,
  ask,
  button,
  exchanges,
  expectStoredAnswers,
  input,
  openTab,
  storedTexts,
  token,
  twoTabs,
} from "./tab";

test("an answer streams to two tabs, also across a reload", async () => {
  const tabs = await twoTabs(await new LarkPal().start());
  const [asker, watcher] = tabs;
  expect(asker.url()).not.toContain("code");

  await ask(asker, "你好 😀, what can you do?");
  await Promise.all(tabs.map((tab) => tab.getByText(/Running · [12] s/).waitFor()));
  const before = await answerText(watcher);
  expect(before).not.toBe("");
  expect(watcher.url()).toBe(asker.url());

  await watcher.reload();
  await exchanges(watcher, "running").waitFor();
  expect(await answerText(watcher)).toContain(before);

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
  const tabs = await twoTabs(await new LarkPal().start());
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

test.for(["SIGTERM", "SIGKILL"] as const)(
  "both tabs resume after %s, and a prompt written meanwhile runs once",
  async (signal) => {
    const server = await new LarkPal().start();
    const tabs = await twoTabs(server);
    await ask(tabs[0], "before");
    await tabs[1].getByText(/Running · [12] s/).waitFor();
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
  const sent = await fetch(`${server.origin}/api/chat/stream`, {
    method: "POST",
    headers: { Authorization: `Bearer ${await token(first)}` },
    body: JSON.stringify({ prompt: "Order tea", attachments: [{ name: "menu.txt", contentBase64: btoa("tea") }] }),
  });
  await sent.body?.cancel();
  const card = (tab: Page, status: string) => tab.locator(`[data-approval=${status}]`);
  await card(first, "pending").getByText('"content": "<b>tea</b>"').waitFor();

  const second = await openTab(await openBrowser({ locale: "zh-CN" }), first.url());
  await second.evaluate((shared) => localStorage.setItem("larkpal.token", shared), await token(first));
  await second.reload();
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

test("what a model writes stays text and loads nothing", async () => {
  const requests: unknown[] = [];
  const elsewhere = await serve((request, response) => response.end(String(requests.push(request.url))));
  const markup = [
    `<script src="${elsewhere}/script"></script>`,
    `<img src="${elsewhere}/img" onerror="document.title='ran'">`,
    `<iframe src="${elsewhere}/frame"></iframe>`,
    `<style>@import "${elsewhere}/style";</style>`,
    "[click](javascript:document.title='ran')",
  ];
  const answer = [...markup, `![inline](${elsewhere}/inline) ![named][ref]`, `[ref]: ${elsewhere}/ref`].join("\n\n");
  const server = await new LarkPal(await serveModel(() => answer.match(/.{1,9}/gs) ?? [], 10)).start();
  const tab = await openTab(await openBrowser(), server.link);
  await ask(tab, markup.join(" "));
  await exchanges(tab, "completed").waitFor();

  for (const text of markup) expect(await answerText(tab)).toContain(text);
  expect(await tab.locator("article :is(script, img, iframe, style, a:not([href^='http://']))").count()).toBe(0);
  expect(await tab.getByRole("link", { name: "named" }).getAttribute("rel")).toContain("noreferrer");
  expect(requests).toEqual([]);
});

test("streaming follows the end until the reader scrolls away", async () => {
  const endless = function* () {
    for (let i = 0; i < 3000; i++) yield `Paragraph ${i}.\n\n`;
  };
  const server = await new LarkPal(await serveModel(endless, 20)).start();
  const tab = await openTab(await openBrowser(), server.link);
  const top = () => tab.getByRole("log").evaluate((log) => log.scrollTop);
  await ask(tab, "go on");
  await expect.poll(top).toBeGreaterThan(1000);

  await tab.getByRole("log").hover();
  await tab.mouse.wheel(0, -100_000);
  await button(tab, "Jump to the latest").waitFor();
  const readingAt = await top();
  const shown = await tab.locator("[data-markdown] p").count();
  await tab.getByText(`Paragraph ${shown + 30}.`).waitFor();
  expect(await top()).toBeLessThanOrEqual(readingAt);

  await button(tab, "Jump to the latest").click();
  const resumedAt = await top();
  await expect.poll(top).toBeGreaterThan(resumedAt + 500);
});

test("earlier messages load above what is being read", async () => {
  const server = await new LarkPal(await serveModel(() => ["ok"])).start();
  const tab = await openTab(await openBrowser(), server.link);
  for (let i = 0; i < 30; i++) await ask(tab, `prompt ${i}`);
  await exchanges(tab, "completed").nth(29).waitFor();
  await tab.reload();
  await exchanges(tab, "completed").nth(24).waitFor();

  await button(tab, "Show earlier messages").scrollIntoViewIfNeeded();
  await button(tab, "Jump to the latest").waitFor();
  const reading = tab.getByText("prompt 5", { exact: true });
  const place = await reading.boundingBox();
  await button(tab, "Show earlier messages").click();
  await exchanges(tab, "completed").nth(29).waitFor();
  expect((await reading.boundingBox())?.y).toBeCloseTo(place?.y ?? NaN, -1);
});

test("a tab with a draft stays where it is, and offers the answer", async () => {
  const [asker, writer] = await twoTabs(await new LarkPal().start());
  await input(writer).fill("half a thought");
  await ask(asker, "hello");
  await writer.getByRole("link", { name: "hello Answering now" }).click();
  await writer.locator("[data-markdown]").first().waitFor();
  await writer.getByRole("link", { name: "New chat" }).click();
  expect(await input(writer).inputValue()).toBe("half a thought");
});

test("Enter does not send during composition, and a draft survives a reload", async () => {
  const server = await new LarkPal().start();
  const browser = await openBrowser();
  const tab = await openTab(browser, server.link);
  await input(tab).fill("打");
  const devtools = await browser.newCDPSession(tab);
  await devtools.send("Input.imeSetComposition", { text: "zi", selectionStart: 2, selectionEnd: 2 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter" });
  await devtools.send("Input.insertText", { text: "字" });
  await tab.reload();
  expect(await input(tab).inputValue()).toBe("打字");
});

test("a used link or a stale token leads to sign-in, where a pasted token works", async () => {
  const server = await new LarkPal().start();
  const first = await openTab(await openBrowser(), server.link);
  await input(first).fill("a draft");
  const valid = await token(first);

  const stranger = await openTab(await openBrowser({ locale: "zh-CN" }), server.link);
  await stranger.getByText("此链接已被使用或已过期。").waitFor();
  await stranger.getByText("larkpal token --link").waitFor();

  await first.evaluate((stale) => localStorage.setItem("larkpal.token", stale), `${valid}stale`);
  await first.reload();
  await first.getByText("Your sign-in has expired.").waitFor();
  await first.getByLabel("paste a token").fill("not-a-token");
  await button(first, "Sign in").click();
  await first.getByText("This token is not valid").waitFor();
  await first.getByLabel("paste a token").fill(valid);
  await button(first, "Sign in").click();
  expect(await input(first).inputValue()).toBe("a draft");
});
