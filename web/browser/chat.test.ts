import { expect, test } from "vitest";
import { openBrowser } from "./chromium";
import { call, LarkPal } from "./larkpal";
import { gate, lastMessage, serve, serveModel } from "./loopback";
import { answerText, ask, button, exchanges, input, openTab, sendFrom, signedInTab } from "./tab";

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

test("earlier messages load on scrolling, above what is being read", async () => {
  const server = await new LarkPal(await serveModel(() => ["ok"])).start();
  const operator = await server.token();
  const { id } = await server.post("/conversations");
  for (let i = 0; i < 30; i++) await sendFrom(server.origin, operator, { prompt: `prompt ${i}`, session_id: id });
  await expect
    .poll(async () => (await call<{ data: { runs: [] } }>(`${server.origin}/api/v1/live`, operator)).data.runs)
    .toEqual([]);
  const tab = await signedInTab(`${server.origin}/c/${id}`, operator);
  await exchanges(tab, "completed").nth(24).waitFor();
  const older = gate();
  await tab.route(/history.*cursor=/, (route) => older.opened.then(() => route.continue()));
  expect(await exchanges(tab, "completed").count()).toBe(25);

  await tab.getByRole("log").hover();
  await tab.mouse.wheel(0, -100_000);
  await tab.getByRole("log").getByRole("img", { name: "Loading" }).waitFor();
  await expect.poll(() => tab.getByRole("log").evaluate((log) => log.scrollTop)).toBe(0);
  const reading = tab.getByText("prompt 5", { exact: true });
  const place = await reading.boundingBox();
  older.open();
  await exchanges(tab, "completed").nth(29).waitFor();
  expect((await reading.boundingBox())?.y).toBeCloseTo(place?.y ?? NaN, -1);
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

test("files are attached by the button, by pasting and by dropping, and their names stay text", async () => {
  const model = await serveModel((request) =>
    request.messages.at(-1)?.role === "tool"
      ? [lastMessage(request)]
      : [{ name: "workdir_read", arguments: { path: "菜单.txt" } }],
  );
  const tab = await openTab(await openBrowser(), (await new LarkPal(model).start()).link);
  const names = () => tab.getByRole("list", { name: "Attachments" }).locator("span").allInnerTexts();
  const give = (type: "paste" | "drop", name: string, size = 1) =>
    input(tab).evaluate(
      (target, file) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(file.size)], file.name));
        const init = { bubbles: true, clipboardData: data, dataTransfer: data };
        target.dispatchEvent(file.type === "paste" ? new ClipboardEvent("paste", init) : new DragEvent("drop", init));
      },
      { type, name, size },
    );

  const [chooser] = await Promise.all([tab.waitForEvent("filechooser"), button(tab, "Attach files").click()]);
  await chooser.setFiles({ name: "菜单.txt", mimeType: "text/plain", buffer: Buffer.from("乌龙茶") });
  await button(tab, "Remove 菜单.txt").waitFor();
  await give("paste", "pasted.png");
  await button(tab, "Remove pasted.png").click();
  await give("drop", "<img src=x>.bin", 2 << 20);
  await expect.poll(names).toEqual(["菜单.txt", "<img src=x>.bin"]);
  await give("drop", "huge.bin", 11 << 20);
  await tab.getByText("about 12 MB together").waitFor();

  await ask(tab, "What is on the menu?");
  await exchanges(tab, "completed").locator("[data-markdown]").getByText("乌龙茶").waitFor();
  expect(await names()).toEqual(["菜单.txt", "<img src=x>.bin"]);
});

test("a citation opens the passage that the knowledge base gave", async () => {
  const model = await serveModel((request) =>
    request.messages.at(-1)?.role === "tool"
      ? ["Within 30 days [", "1], not [7]."]
      : [{ name: "knowledge_search", arguments: { query: "refunds" } }],
  );
  const server = await new LarkPal().start();
  const operator = await server.token();
  const base = await server.post("/knowledge-bases", { name: "Policies" });
  const documents = `${server.origin}/api/v1/knowledge-bases/${base.id}/documents`;
  const body = new FormData();
  body.set("file", new File(["Refunds take <b>30 days</b>."], "policy.txt"));
  await fetch(documents, { method: "POST", headers: { Authorization: `Bearer ${operator}` }, body });
  await expect.poll(() => call(documents, operator)).toMatchObject({ data: { items: [{ status: "completed" }] } });
  await server.post("/agents", {
    name: "Ada",
    system_prompt: "Help.",
    model_id: await server.addModel(model),
    knowledge_ids: [base.id],
  });

  const tab = await signedInTab(server.origin, operator);
  await button(tab, "Agent: Ada (draft)").waitFor();
  await ask(tab, "How long do refunds take?");
  await tab.getByRole("list", { name: "Sources" }).getByRole("button", { name: "1 policy.txt" }).waitFor();
  expect(await answerText(tab)).toContain("not [7].");
  await button(tab, "Source 1").press("Enter");
  await tab.getByRole("dialog", { name: "policy.txt" }).getByText("Refunds take <b>30 days</b>.").waitFor();
});

test("the first load is at most 250 KB, and code is coloured by what loads later", async () => {
  const code = `/* a comment\n${" of many lines\n".repeat(40)}*/\nfunc main() { println("<你好>") }`;
  const server = await new LarkPal(await serveModel(() => ["```go\n", ...code.split(/(?=\n)/), "\n```"])).start();
  const tab = await signedInTab(server.origin, await server.token());
  await tab.getByText("1 device").waitFor();
  await tab.waitForLoadState("networkidle");
  const sizes = await tab.evaluate(() =>
    ["navigation", "resource"]
      .flatMap((type) => performance.getEntriesByType(type))
      .map((entry) => (entry as PerformanceResourceTiming).transferSize),
  );
  const bytes = sizes.reduce((sum, size) => sum + size);
  console.info(`The first load takes ${Math.round(bytes / 1000)} KB.`);
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThanOrEqual(250_000);

  await ask(tab, "Write some Go");
  await exchanges(tab, "completed").locator("[data-token=string]").getByText('"<你好>"').waitFor();
  expect((await tab.locator("[data-token=comment]").allTextContents()).join("")).toBe(code.split("\nfunc")[0]);
  expect(await tab.locator("pre").textContent()).toBe(code);
  await tab.locator("figure").getByRole("button", { name: "Copy" }).click();
  await expect.poll(() => tab.evaluate(() => navigator.clipboard.readText())).toBe(code);
});
