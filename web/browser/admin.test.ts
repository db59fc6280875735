import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { asOperator, errorAt, fromMenu, press, result, visit } from "./admin";
import { openBrowser } from "./chromium";
import { LarkPal } from "./larkpal";
import { lastMessage, serve, serveModel } from "./loopback";
import { answerText, ask, choose, exchanges, field, openTab, signedInTab } from "./tab";

/** An MCP server over streamable HTTP, with one tool. */
function serveMcp(): Promise<string> {
  const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
  return serve((request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    void json(request).then((body) => {
      const { id, method, params } = body as { id?: number; method: string; params?: { arguments?: { text: string } } };
      if (id === undefined) return response.writeHead(202).end();
      const result = {
        initialize: {
          protocolVersion: "2025-06-18",
          capabilities: { tools: {} },
          serverInfo: { name: "a", version: "1" },
        },
        "tools/list": { tools: [{ name: "shout", description: "Says it louder.", inputSchema }] },
        "tools/call": { content: [{ type: "text", text: params?.arguments?.text.toUpperCase() }] },
      }[method];
      const outcome = result ? { result } : { error: { code: -32601, message: "no such method" } };
      response
        .writeHead(200, { "Content-Type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
    });
  });
}

test("a newcomer gets from the demo to a real model's answer", async () => {
  const model = await serveModel((request) => [
    `${request.model} heard "${lastMessage(request)}"`,
    request.messages[0]?.content.includes("You work for Acme.") ? " at Acme" : "",
  ]);
  const server = await new LarkPal().start();
  const tab = await openTab(await openBrowser(), server.link);
  await tab.getByRole("link", { name: "Add a model provider" }).click();
  await tab.getByRole("button", { name: "OpenAI-compatible" }).click();
  await field(tab, "Base URL").fill("localhost/v1");
  await tab.getByLabel("API key").fill("dummy");
  await press(tab, "Save");
  expect(await errorAt(tab, "config.base_url")).toBe("Base URL must be like https://api.example.com/v1");
  await field(tab, "Base URL").fill(model.LARKPAL_AGENT_LLM_BASE_URL);
  await tab.keyboard.press("Enter");
  await field(tab, "Model ID").fill("tiny");
  await tab.keyboard.press("Enter");
  await press(tab, "Test");
  expect(await result(tab)).toContain("tiny heard");

  await tab.getByRole("link", { name: "Create an agent with it" }).click();
  await field(tab, "Name").fill("Support");
  await field(tab, "Instructions").fill("You work for {{company}}.");
  await press(tab, "Create");
  expect(await errorAt(tab, "system_prompt")).toContain("company");
  const variables = tab.getByRole("group", { name: "Variables" });
  await press(variables, "Add");
  await field(variables, "Name").fill("company");
  await field(variables, "Value").fill("Acme");
  await press(tab, "Create");
  await ask(tab, "hello");
  await exchanges(tab, "completed").waitFor();
  expect(await answerText(tab)).toMatch(/^tiny heard .hello. at Acme$/);

  // Changes outlast a visit to another page, where the model cannot be deleted from under the agent.
  await field(tab, "Description").fill("Answers customers");
  await visit(tab, "Models");
  await fromMenu(tab, tab.getByRole("row", { name: "tiny" }), "Delete");
  await press(tab.getByRole("alertdialog"), "Delete");
  await tab
    .getByText(/in use by.*Support/)
    .first()
    .waitFor();
  await tab.goBack();
  await tab.getByText("These are your changes from earlier").waitFor();
  await press(tab, "Save");
  await press(tab, "Publish");
  await tab.getByText("A published agent cannot be changed").waitFor();
  await fromMenu(tab, tab.getByRole("main"), "Duplicate");
  await tab.getByText("Draft", { exact: true }).waitFor();
  expect(await field(tab, "Description").inputValue()).toBe("Answers customers");
});

test("an HTTP tool keeps its secret through a change, and a mistake in a folded field is shown", async () => {
  const origin = await serve(({ url, headers }, response) =>
    response.end(`${url ?? ""} ${headers.authorization === "Bearer dummy-secret" ? "allowed" : "denied"}`),
  );
  const [tab] = await asOperator("/admin/tools");
  await tab.getByRole("button", { name: "HTTP request" }).click();
  await field(tab, "Name").fill("lookup");
  await field(tab, "URL").fill(`${origin}/old/{{query}}`);
  const headers = tab.getByRole("group", { name: "Headers" });
  await press(headers, "Add");
  await field(headers, "Name").fill("Authorization");
  await field(headers, "Value").fill("Bearer dummy-secret");
  await press(headers, "Add");
  await field(headers, "Name").last().fill("Authorization ");
  expect(await headers.locator("input:invalid").count()).toBe(1);
  await headers.getByRole("button", { name: "Remove" }).last().click();
  await press(tab, "Create");
  await press(tab, "Run");
  expect(await errorAt(tab, "arguments.query")).toContain("required");
  expect(await field(headers, "Value").inputValue()).toBe("********");

  await field(tab, "URL").fill(`${origin}/new/{{query}}`);
  await tab.getByText("Advanced").click();
  await tab.getByLabel("Retries").fill("99");
  await tab.getByText("Advanced").click();
  await press(tab, "Save");
  await tab.locator("details[open] [data-invalid] input:focus").fill("1");
  await press(tab, "Save");
  await tab.getByText("Unsaved changes").waitFor({ state: "detached" });
  await field(tab, "query").fill("tea");
  await press(tab, "Run");
  expect(await result(tab)).toBe("/new/tea allowed");
});

test("an MCP server's tool is invoked, and tools of the other types are made and tested", async () => {
  const [tab] = await asOperator("/admin/mcp");
  await press(tab, "Add server");
  await field(tab, "Name").fill("voice");
  await field(tab, "URL").fill(await serveMcp());
  await press(tab, "Save");
  await press(tab, "Invoke");
  await field(tab, "text").fill("<b>hi</b>");
  await press(tab, "Run");
  expect(await result(tab)).toBe("<B>HI</B>");
  await tab.keyboard.press("Escape");

  async function tryNew(type: string, setUp: () => Promise<void>, parameter: string): Promise<string> {
    await visit(tab, "Tools");
    await press(tab, "New tool");
    await tab.getByRole("dialog").getByRole("button", { name: type }).click();
    await setUp();
    await press(tab, "Create");
    await field(tab, parameter).fill("6*7");
    await press(tab, "Run");
    return result(tab);
  }
  const chooseShout = () => choose(tab, "MCP server", "voice").then(() => choose(tab, "Its tool", "shout"));
  expect(await tryNew("MCP tool", chooseShout, "text")).toBe("6*7");
  expect(await tryNew("Built-in", () => choose(tab, "Function", "Calculator"), "expression")).toContain("42");
  expect(await tryNew("JavaScript", () => field(tab, "Name").fill("count"), "text")).toContain('"length": 3');
});

test("a skill is written, downloaded and uploaded, and a task is scheduled and run", async () => {
  const [tab] = await asOperator("/admin/skills");
  await press(tab, "New skill");
  await field(tab, "Name").fill("weekly report");
  await field(tab, "Description").fill("Use it when: the week ends");
  await field(tab, "Instructions").fill("Be brief.");
  await press(tab, "Save");
  expect(await errorAt(tab, "name")).toContain("letters");
  await field(tab, "Name").fill("weekly");
  await press(tab, "Save");
  const [zip] = await Promise.all([
    tab.waitForEvent("download"),
    fromMenu(tab, tab.getByRole("table"), "Download as a zip"),
  ]);
  await tab.locator("input[type=file]").setInputFiles(await zip.path());
  await press(tab.getByRole("alertdialog"), "Replace");
  await tab.getByText("Uploaded").first().waitFor();
  await press(tab, "weekly");
  expect(await field(tab, "Instructions").inputValue()).toBe("Be brief.");
  await press(tab, "Cancel");

  await visit(tab, "Scheduled tasks");
  await press(tab, "New task");
  await field(tab, "Prompt").fill("Sum up");
  await choose(tab, "When", "By a cron line");
  await field(tab, "Cron line").fill("* * * * *");
  await press(tab, "Save");
  expect(await errorAt(tab, "cron")).toContain("more often");
  await choose(tab, "When", "Monday to Friday");
  await press(tab, "Save");
  await fromMenu(tab, tab.getByRole("row", { name: "Monday to Friday · 09:00" }), "Run now");
  await tab.getByRole("link", { name: "Open its conversation" }).click();
  await tab.locator("article").getByText("Sum up").first().waitFor();
});

test("a key for another tenant signs its admin in to pages without the operator's powers, until it is revoked", async () => {
  const [operator, server] = await asOperator("/admin/settings");
  await press(operator, "New key");
  await field(operator, "Name").fill("Acme's admin");
  await choose(operator, "Role", "Admin");
  await operator.getByText("Advanced").click();
  await field(operator, "Tenant").fill("acme");
  await press(operator, "Create");
  const key = await operator.getByRole("dialog").locator("code").innerText();
  await press(operator, "Done");
  await operator.getByText(`lb_sk_…${key.slice(-4)}`, { exact: true }).waitFor();
  expect(await operator.content()).not.toContain(key);

  const tab = await openTab(await openBrowser(), `${server.origin}/admin/mcp`);
  await tab.getByLabel("API key").fill(key);
  await press(tab, "Sign in");
  await press(tab, "Add server");
  await tab.getByRole("combobox", { name: "Transport" }).click();
  await expect.poll(() => tab.getByRole("option").allInnerTexts()).toEqual(["Streamable HTTP", "SSE"]);
  expect(await tab.locator("a[href='/admin/skills']").count()).toBe(0);

  await press(operator, "Revoke");
  await press(operator.getByRole("alertdialog"), "Revoke");
  await tab.getByRole("button", { name: "Sign in", exact: true }).waitFor();
});

test("on a phone and in Chinese, each empty page says what to do, fits, and logs no error", async () => {
  const server = await new LarkPal().start();
  const phone = { locale: "zh-CN", viewport: { width: 360, height: 740 }, hasTouch: true };
  const tab = await signedInTab(server.origin, await server.token(), phone);
  const errors: string[] = [];
  tab.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  for (const page of ["agents", "models", "tools", "mcp", "skills", "schedules", "settings"]) {
    await tab.goto(`${server.origin}/admin/${page}`);
    await tab.getByRole("heading", { name: /第一个|需要一个/ }).waitFor();
    const edges = await tab.locator("main *").evaluateAll((all) => all.map((one) => one.getBoundingClientRect().right));
    expect(Math.max(...edges), page).toBeLessThanOrEqual(phone.viewport.width);
  }
  expect(errors).toEqual([]);
});
