import { expect, test } from "vitest";
import { asOperator, fromMenu, press, result, visit } from "./admin";
import { call } from "./larkpal";
import { gate, serve } from "./loopback";
import { field, token } from "./tab";

test("a save undoes neither what another admin has changed, nor what is typed meanwhile", async () => {
  const [tab, server] = await asOperator("/");
  const operator = await token(tab);
  const nowhere = await serve((_, response) => response.writeHead(404).end());
  const made = async (route: string, body: object) => `${route}/${(await server.post(route, body)).id}`;
  const patch = (route: string, body: object) => call(`${server.origin}/api/v1${route}`, operator, body, "PATCH");
  const provider = await made("/model-providers", { name: "a", type: "ollama", config: { base_url: nowhere } });
  const { id: model_id } = await server.post(`${provider}/models`, { model_id: "tiny" });
  const agent = await made("/agents", { name: "a", model_id, system_prompt: "Help.", config: { top_p: 1 } });
  const tool = await made("/tools", { name: "a", type: "http", description: "a", config: { url: nowhere } });
  const mcp = await made("/mcp-servers", { name: "a", transport: "http", config: { url: nowhere } });
  const base = await made("/knowledge-bases", { name: "a" });
  const workflow = await made("/workflows", { name: "a" });

  async function rename(route: string, theirs: object, label = "Name") {
    await field(tab, label).first().fill("mine");
    await patch(route, theirs);
    const [answer] = await Promise.all([
      tab.waitForResponse((one) => one.request().method() !== "GET"),
      press(tab, "Save"),
    ]);
    expect(await answer.json(), route).toMatchObject({
      data: { [label === "Name" ? "name" : "model_id"]: "mine", ...theirs },
    });
  }
  const open = (page: string) => tab.goto(`${server.origin}/admin${page}`);
  await open(tool);
  await rename(tool, { config: { timeout_ms: 1234 } });
  await open(`${base.replace("-bases", "")}/settings`);
  await rename(base, { description: "theirs" });
  for (const [page, route, theirs] of [
    ["/mcp", mcp, { config: { timeout_ms: 1234 } }],
    ["/workflows", workflow, { description: "theirs" }],
    ["/models", provider, { config: { api_version: "1" } }],
  ] as const) {
    await open(page);
    await fromMenu(tab, tab.getByRole("main"), "Edit");
    await rename(route, theirs);
  }
  await tab.getByRole("heading", { name: "mine" }).waitFor();
  await press(tab, "tiny");
  await rename(`${provider}/models/${model_id}`, { context_window: 1234 }, "Model ID");

  // Changes that were left and taken up again are still the only ones.
  await open(agent);
  await tab.getByText("Advanced").click();
  await tab.getByLabel("Top P").fill("");
  await visit(tab, "Models");
  await patch(agent, { description: "theirs" });
  await tab.goBack();
  const slow = gate();
  await tab.route(`**/api/v1${agent}`, (route) => slow.opened.then(() => route.continue()));
  await press(tab, "Save");
  await field(tab, "Instructions").fill("Typed meanwhile.");
  slow.open();
  await tab.getByText("Saved", { exact: true }).waitFor();
  await press(tab, "Save");
  await tab.getByText("Unsaved changes").waitFor({ state: "detached" });
  expect(await field(tab, "Description").inputValue()).toBe("theirs");
  expect(await field(tab, "Instructions").inputValue()).toBe("Typed meanwhile.");
  expect(await tab.getByLabel("Top P").inputValue()).toBe("");
});

test("an id that is too long for a double stays exact in a tool's form and its test", async () => {
  const id = "12345678901234567891";
  const url = await serve((request, response) => request.pipe(response));
  const [tab, server] = await asOperator("/");
  const parameters = { properties: { n: { type: "integer" } } };
  const config = { url, method: "POST" };
  const tool = await server.post("/tools", { name: "a", type: "http", description: "a", parameters, config });
  await tab.goto(`${server.origin}/admin/tools/${tool.id}`);
  await field(tab, "n").fill(id);
  await press(tab, "Run");
  expect(await result(tab)).toContain(id);
  await field(tab, "Body").fill(`{"id": ${id}}`);
  await press(tab, "Save");
  await tab.getByText("Unsaved changes").waitFor({ state: "detached" });
  await tab.reload();
  expect(await field(tab, "Body").inputValue()).toContain(id);
});

test("the next user of a tab gets neither the last one's uploads nor their forms", async () => {
  const [tab, server] = await asOperator("/");
  const { id } = await server.post("/knowledge-bases", { name: "Handbook" });
  const { key } = await server.post<{ key: string }>("/api-keys", { name: "next", role: "admin" });
  await tab.goto(`${server.origin}/admin/knowledge/${id}/settings`);
  await field(tab, "Description").fill("private");
  await tab.getByRole("tab", { name: "Documents" }).click();
  const slow = gate();
  let sent = 0;
  await tab.route("**/documents", (route) => {
    sent++;
    return slow.opened.then(() => route.abort());
  });
  const files = [1, 2, 3, 4].map((n) => ({ name: `private${n}.txt`, mimeType: "", buffer: Buffer.from("a") }));
  await tab.locator("input[type=file]").setInputFiles(files);
  await expect.poll(() => sent).toBe(3);

  await press(tab, "Account and preferences");
  await tab.getByRole("menuitem", { name: "Sign out" }).click();
  await tab.getByLabel("API key").fill(key);
  await press(tab, "Sign in");
  await visit(tab, "Administration");
  slow.open();
  await visit(tab, "Knowledge bases");
  await tab.getByRole("link", { name: "Handbook" }).click();
  await tab.getByText("Add a first document").waitFor();
  expect(await tab.content()).not.toContain("private");
  await tab.getByRole("tab", { name: "Settings" }).click();
  expect(await field(tab, "Description").inputValue()).toBe("");
  expect(sent).toBe(3);
});
