import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { openBrowser } from "./chromium";
import { call, LarkPal } from "./larkpal";
import { FOREVER, lastMessage, serveModel } from "./loopback";
import { button, exchanges, openTab, sendFrom, signedInTab } from "./tab";

test("an admin watches and stops others' runs without their text, and a user answers their own approval", async () => {
  const write = { name: "workdir_write", arguments: { path: "secret-plan.md", content: "" } };
  const attachments = [{ name: "secret.txt", contentBase64: btoa("tea") }];
  const model = await serveModel((request) =>
    lastMessage(request).includes("secret order") ? [write] : ["Secret answer", FOREVER],
  );
  const server = await new LarkPal({ ...model, LARKPAL_AGENT_APPROVE_TOOLS: "*_write" }).start();
  const [operator, ann, bob] = await Promise.all([server.token(), server.token("ann"), server.token("bob")]);
  const admin = await signedInTab(`${server.origin}/dashboard`, operator);
  const row = (tab: Page, name: RegExp) => tab.getByRole("row", { name });
  await admin.getByText("Nothing is running").waitFor();

  await sendFrom(server.origin, ann, { prompt: "secret order", channel: "feishu-bot", attachments });
  await sendFrom(server.origin, bob, { prompt: "secret question", channel: "kiosk" });
  await sendFrom(server.origin, operator, { prompt: "my own" });
  await row(admin, /ann.*Needs approval.*Feishu/).waitFor();
  await row(admin, /bob.*Answering.*kiosk.*\d:\d[1-9]/).waitFor();
  await admin.getByText("Only ann can answer").waitFor();
  await admin.getByRole("region", { name: "Running" }).getByText("3", { exact: true }).waitFor();
  await admin
    .getByRole("region", { name: "Time to first token" })
    .getByText(/\d+ ms/)
    .waitFor();
  expect(await admin.locator("body").innerText()).not.toMatch(/secret/i);
  expect(admin.url()).toContain("/dashboard");

  const user = await signedInTab(`${server.origin}/dashboard`, ann);
  await user.getByRole("img", { name: "1 waiting for your answer" }).waitFor();
  await user.getByText("secret-plan.md").waitFor();
  expect(await user.locator("tbody tr").count()).toBe(1);
  await button(user, "Allow").click();
  await admin.getByText("Only ann can answer").waitFor({ state: "detached" });
  await user.getByRole("table").getByRole("link", { name: "secret order" }).click();
  await user.getByText("Secret answer").waitFor();
  await user.getByRole("article").getByText("Feishu").waitFor();

  await row(admin, /ann/).getByRole("button", { name: "Stop" }).click();
  await admin.getByRole("alertdialog").getByRole("button", { name: "Stop" }).click();
  await exchanges(user, "cancelled").waitFor();
  await row(admin, /my own/)
    .getByRole("button", { name: "Stop" })
    .click();
  await expect.poll(() => admin.locator("tbody tr").allInnerTexts()).toEqual([expect.stringContaining("bob")]);
});

test("a workflow's approval is answered on the dashboard, and stays out of the chat", async () => {
  const server = await new LarkPal().start();
  const nodes = [
    { id: "start", type: "start" },
    { id: "check", type: "approval", config: { message: "Refund {{input.amount}} yuan?" } },
    { id: "end", type: "end", config: { output: "refunded" } },
  ];
  const edges = [
    { source: "start", target: "check" },
    { source: "check", target: "end" },
  ];
  const { id } = await server.post("/workflows", { name: "Refunds", graph: { nodes, edges } });
  await server.post(`/workflows/${id}/actions/publish`);
  const tab = await openTab(await openBrowser(), server.link);
  await tab.getByText("1 device").waitFor();
  const { execution_id } = await server.post<{ execution_id: string }>(`/workflows/${id}/actions/execute`, {
    inputs: { amount: 80 },
    wait: false,
  });

  const link = tab.getByRole("link", { name: "Dashboard 1 waiting for your answer" });
  await link.waitFor();
  expect(new URL(tab.url()).pathname).toBe("/");
  await link.click();
  await tab.reload();
  await tab.getByRole("row", { name: /Refunds.*Needs approval/ }).waitFor();
  await tab.getByText("Your conversations will appear here.").waitFor();
  await tab.getByText("Refund 80 yuan?", { exact: true }).waitFor();
  await button(tab, "Allow").click();
  const execution = `${server.origin}/api/v1/workflows/${id}/executions/${execution_id}`;
  await expect
    .poll(async () => call(execution, await server.token()))
    .toMatchObject({ data: { outputs: { result: "refunded" } } });
  await link.waitFor({ state: "detached" });
});
