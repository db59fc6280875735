import { json } from "node:stream/consumers";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { openBrowser } from "./chromium";
import { LarkPal } from "./larkpal";
import { FOREVER, gate, lastMessage, serve, serveModel } from "./loopback";
import { button, choose, field, openTab } from "./tab";

const group = (tab: Page, name: string) => tab.getByRole("group", { name, exact: true });
const card = (tab: Page, id: string) => tab.getByTestId(`rf__node-${id}`);
const lit = (tab: Page, id: string, status: string) => card(tab, id).locator(`[data-status=${status}]`);
const add = (tab: Page, type: string) => group(tab, "Add node").getByRole("button", { name: type }).click();

/** Signs in and opens a page. Anything in the browser's console fails the test, but for a refusal by the server. */
async function open(server: LarkPal, path: string): Promise<Page> {
  const browser = await openBrowser({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" });
  const logged: string[] = [];
  browser.on("console", (message) => /status of 4\d\d/.test(message.text()) || logged.push(message.text()));
  onTestFinished(() => expect(logged).toEqual([]));
  const tab = await openTab(browser, server.link);
  await button(tab, "Account and preferences").waitFor();
  await tab.goto(server.origin + path);
  return tab;
}

async function pick(tab: Page, menu: ReturnType<typeof button>, item: string) {
  await menu.click();
  await tab.getByRole("menuitem", { name: item }).click();
}

test("documents are dropped into a knowledge base, indexed, searched and deleted", async () => {
  const embedding = gate();
  const base_url = await serve((request, response) => {
    void Promise.all([json(request), embedding.opened]).then(([body]) => {
      const vector = (text: string, index: number) => ({
        index,
        embedding: /refund|money/i.test(text) ? [1, 0] : [0, 1],
      });
      response.setHeader("Content-Type", "application/json");
      response.end(JSON.stringify({ data: (body as { input: string[] }).input.map(vector) }));
    });
  });
  const server = await new LarkPal().start();
  const provider = await server.post("/model-providers", { name: "local", type: "custom", config: { base_url } });
  await server.post(`/model-providers/${provider.id}/models`, { model_id: "embedder", type: "embedding" });
  const tab = await open(server, "/admin/knowledge");

  await tab.getByText("No knowledge bases yet").waitFor();
  await button(tab, "New knowledge base").first().click();
  await field(tab, "Name").fill("Handbook");
  await tab.getByLabel("Chunk overlap").fill("400");
  await button(tab, "Create").click();
  await tab.locator("[data-field='chunk_config.chunk_overlap'][data-invalid]").waitFor();
  await tab.getByLabel("Chunk overlap").fill("");
  await button(tab, "Create").click();

  const dataTransfer = await tab.evaluateHandle(() => {
    const dropped = new DataTransfer();
    const files = {
      "<b>policy.md": "# Refunds\n\nA refund takes five days.",
      "hours.txt": "We open at nine.",
      "torn.docx": "PK torn",
      "cat.png": "?",
    };
    for (const [name, text] of Object.entries(files)) dropped.items.add(new File([text], name));
    return dropped;
  });
  await tab.getByText("Drop documents here").dispatchEvent("drop", { dataTransfer });
  const row = (name: string) => tab.getByRole("row").filter({ hasText: name });
  await tab
    .getByRole("alert")
    .filter({ hasText: /cat\.png.*not in a supported format/ })
    .waitFor();
  await row("<b>policy.md").getByRole("progressbar").waitFor();

  // Without the list's polling, only the socket can tell how they ended.
  await expect.poll(() => tab.getByRole("row").count()).toBe(4);
  await tab.route("**/documents?*", () => undefined);
  embedding.open();
  for (const name of ["policy.md", "hours.txt"]) await row(name).getByText("Ready").waitFor();
  await row("torn.docx")
    .getByText(/^Failed.{10}/)
    .waitFor();
  await tab.unrouteAll();
  await row("hours.txt").getByRole("button", { name: "Reindex" }).click();
  await tab.getByText("Queued for indexing").waitFor();
  await row("torn.docx").getByRole("button", { name: "Delete" }).click();
  await tab.getByRole("alertdialog").getByRole("button", { name: "Delete" }).click();
  await row("torn.docx").waitFor({ state: "detached" });

  await tab.getByRole("tab", { name: "Retrieval test" }).click();
  await field(tab, "Question").fill("money back");
  await choose(tab, "Mode", "Vector");
  await button(tab, "Search").click();
  await expect
    .poll(() => tab.getByRole("article").first().innerText())
    .toMatch(/<b>policy\.md.*Refunds.*Score 1\.00.*five days/s);
  await choose(tab, "Mode", "Keyword");
  await field(tab, "Question").press("Enter");
  await tab.getByText("Nothing was found").waitFor();

  await tab.getByRole("tab", { name: "Settings" }).click();
  await field(tab, "Name").fill("Policies");
  await button(tab, "Save").click();
  await tab.getByRole("heading", { name: "Policies" }).waitFor();
  await pick(tab, button(tab, "More actions"), "Delete");
  await button(tab, "Delete").click();
  await tab.getByText("No knowledge bases yet").waitFor();
});

test("a workflow is drawn, published and run, and its execution survives a reload", async () => {
  const rest = gate();
  const server = await new LarkPal(
    await serveModel((request) => ["About ", lastMessage(request), rest.opened, ": done."]),
  ).start();
  const tab = await open(server, "/admin/workflows");
  await button(tab, "New workflow").first().click();
  await field(tab, "Name").fill("Reply");
  await button(tab, "Create").click();

  await card(tab, "start").press("Enter");
  await field(tab, "Name of a new input").fill("topic");
  await tab.keyboard.press("Enter");
  await add(tab, "LLM");
  await button(tab, "Publish").click();
  await tab.getByText("Saved, but not published").waitFor();
  await card(tab, "llm_1").getByText("Prompt is required").waitFor();
  await field(tab, "Prompt").fill("{{oops");
  await tab.keyboard.press("Control+s");
  await tab.getByText("Not saved").waitFor();
  await tab.locator("[data-field=prompt]").getByText("malformed reference").waitFor();
  await field(tab, "Prompt").fill("");
  await pick(tab, button(tab, "Insert a reference").first(), "input.topic");
  await expect.poll(() => tab.evaluate(() => document.activeElement?.tagName)).toBe("TEXTAREA");
  await add(tab, "Approval");
  await field(tab, "Message").fill("Send {{llm_1.result}}");

  // One node is dragged from the palette, and joined by its handle.
  await button(tab, "Show all").click();
  await group(tab, "Add node")
    .getByRole("button", { name: "End" })
    .dragTo(tab.locator(".react-flow__pane"), { targetPosition: { x: 600, y: 600 } });
  await field(tab, "Result").fill("{{llm_1.result}}");
  await card(tab, "end_1")
    .getByText(/not upstream/)
    .waitFor();
  await card(tab, "approval_1").locator(".source").first().dragTo(card(tab, "end_1").locator(".target"));
  await tab.getByText("No problems").waitFor();

  await tab.getByRole("main").getByRole("link", { name: "Workflows" }).click();
  await tab.getByRole("listitem").getByText("Unsaved changes").waitFor();
  await tab.reload();
  await tab.getByRole("link", { name: "Reply" }).click();
  await tab.getByText("unsaved changes from last time").waitFor();

  await button(tab, "Run").click();
  await field(tab, "topic").fill("<i>tea");
  await button(tab, "Publish and run").click();
  await lit(tab, "llm_1", "running").getByText("About <i>tea", { exact: true }).waitFor();
  await tab.reload();
  await lit(tab, "llm_1", "running").getByText("About <i>tea", { exact: true }).waitFor();
  rest.open();
  await lit(tab, "approval_1", "waiting").waitFor();
  await tab.locator("[data-approval]").getByText("Send About <i>tea: done.").waitFor();
  await button(tab, "Allow").click();
  await lit(tab, "end_1", "completed").waitFor();
  await group(tab, "Outputs").getByText("About <i>tea: done.").waitFor();

  // The past execution keeps the graph of its version.
  await card(tab, "approval_1").click();
  await tab.keyboard.press("Delete");
  await card(tab, "approval_1").waitFor({ state: "detached" });
  await button(tab, "Save").click();
  await tab.getByText("Draft v2").waitFor();
  await tab.getByRole("link", { name: "Executions" }).click();
  await tab.getByRole("row").filter({ hasText: "Completed" }).getByRole("link").click();
  await lit(tab, "approval_1", "completed").waitFor();
  await card(tab, "llm_1")
    .getByText(/\d m?s/)
    .click();
  await group(tab, "Inputs").getByText("<i>tea", { exact: true }).waitFor();
  await group(tab, "Outputs").getByText("About <i>tea: done.").waitFor();
});

test("a graph from the API keeps its meaning, and lights up for an execution begun elsewhere", async () => {
  const server = await new LarkPal(await serveModel(() => ["Thinking", FOREVER])).start();
  const tool = await server.post("/tools", { name: "calculator", type: "builtin" });
  const base = await server.post("/knowledge-bases", { name: "Handbook" });
  const conditions = [
    { expression: "input.n > 1", output: 'say "big"' },
    { expression: "true", output: "small" },
  ];
  const graph = {
    nodes: [
      { id: "end", type: "end", config: { outputs: { id: "LONG", none: null, list: [1, "${input.n}"] } } },
      { id: "go", type: "start", config: {} },
      { id: "size", type: "condition", config: { conditions } },
      { id: "node-1", type: "llm", config: { prompt: "Why?", temperature: 0 } },
      { id: "sum", type: "tool", config: { tool_id: tool.id, inputs: { expression: "1 + ${input.n}" } } },
      { id: "find", type: "knowledge", config: { knowledge_ids: [base.id], query: "n" } },
    ],
    edges: [
      { id: "first", source: "go", target: "size" },
      { source: "size", target: "sum", source_handle: "small" },
      { source: "size", target: "node-1", source_handle: 'say "big"' },
      { source: "sum", target: "find" },
      { source: "find", target: "end" },
      { source: "node-1", target: "end" },
    ],
    variables: [{ name: "note", type: "string", description: "For readers" }],
  };
  const { id } = await server.post("/workflows", { name: "Made by a program" });
  const headers = { Authorization: `Bearer ${await server.token()}` };
  const url = `${server.origin}/api/v1/workflows/${id}`;
  const LONG = "12345678901234567891";
  const patch = () => fetch(url, { method: "PATCH", headers, body: JSON.stringify({ graph }).replace('"LONG"', LONG) });
  await patch();

  const tab = await open(server, `/admin/workflows/${id}`);
  await expect.poll(() => tab.locator(".react-flow__edge").count()).toBe(graph.edges.length);
  await card(tab, "find").getByText("Handbook").waitFor();
  for (const node of graph.nodes) {
    await card(tab, node.id).press("Enter");
    await tab.getByRole("region", { name: node.id }).and(tab.locator(":focus")).waitFor();
  }

  // A branch is renamed by way of no name, while someone else saves.
  await card(tab, "size").press("Enter");
  await field(tab, "Branch name").last().fill("");
  await tab.keyboard.type("tiny");
  graph.variables = [];
  await patch();
  await button(tab, "Publish").click();
  await button(tab, "Overwrite").click();
  await tab.getByText("Published v1").waitFor();
  const text = (await (await fetch(url, { headers })).text()).replace(LONG, '"LONG"').replaceAll('"tiny"', '"small"');
  expect((JSON.parse(text) as { data: { graph: unknown } }).data.graph).toEqual({
    nodes: graph.nodes.map((node) => ({ ...node, position: expect.anything() as unknown })),
    edges: graph.edges,
    variables: [{ name: "note", type: "string", description: "For readers" }],
  });

  await button(tab, "Close").click();
  await server.post(`/workflows/${id}/actions/execute`, { inputs: { n: 2 }, wait: false });
  await lit(tab, "node-1", "running").getByText("Thinking").waitFor();
  await lit(tab, "find", "skipped").waitFor();
  await button(tab, "Stop").click();
  await lit(tab, "node-1", "cancelled").waitFor();
  await tab.getByRole("status").getByText("Stopped").waitFor();

  await server.post(`/workflows/${id}/actions/execute`, { inputs: {} });
  await lit(tab, "size", "failed")
    .getByText(/input.n cannot be resolved/)
    .waitFor();
});
