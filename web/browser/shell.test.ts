import { expect, test } from "vitest";
import { openBrowser } from "./chromium";
import { LarkPal } from "./larkpal";
import { serve, serveModel } from "./loopback";
import { ask, button, input, openTab, signedInTab, token } from "./tab";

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
  await first.getByLabel("API key").fill("not-a-token");
  await button(first, "Sign in").click();
  await first.getByText("This token is not valid").waitFor();
  await first.getByLabel("API key").fill(valid);
  await button(first, "Sign in").click();
  expect(await input(first).inputValue()).toBe("a draft");
});

test("a login elsewhere comes back to the page that was asked for", async () => {
  const server = await new LarkPal().start();
  const { id } = await server.post("/conversations", { title: "From a card" });
  const login = await serve((_, response) => response.writeHead(302, { Location: server.link }).end());
  const browser = await openBrowser();
  await browser.route("**/api/chat/sign-in", (route) =>
    route.request().method() === "GET" ? route.fulfill({ json: { feishu: login } }) : route.continue(),
  );
  const tab = await openTab(browser, `${server.origin}/c/${id}`);
  await button(tab, "Continue with Feishu").click();
  await tab.getByRole("heading", { name: "From a card" }).waitFor();
  expect(tab.url()).toBe(`${server.origin}/c/${id}`);
});

test("an API key signs in without being kept, and its revocation loses no draft", async () => {
  const server = await new LarkPal().start();
  const newKey = (name: string) => server.post<{ id: string; key: string }>("/api-keys", { name, open_id: "operator" });
  const tab = await openTab(await openBrowser(), `${server.origin}/#error=denied`);
  const signIn = async (key: string) => {
    await tab.getByLabel("API key").fill(key);
    await tab.keyboard.press("Enter");
  };
  await tab.getByText("Signing in with Feishu did not complete: denied").waitFor();
  const { id, key } = await newKey("first");
  await signIn(key);
  await input(tab).fill("a draft");
  await tab
    .locator("input[type=file]")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("a") });
  await button(tab, "Remove a.txt").waitFor();
  expect(await tab.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(key);
  expect(await tab.getByRole("link", { name: /Add a model provider|Administration/ }).count()).toBe(0);

  const headers = { Authorization: `Bearer ${await server.token()}` };
  await fetch(`${server.origin}/api/v1/api-keys/${id}`, { method: "DELETE", headers });
  await tab.getByText("Your sign-in has expired.").waitFor();
  await signIn(key);
  await tab.getByText("This API key is not valid").waitFor();
  await signIn((await newKey("second")).key);
  await button(tab, "Remove a.txt").waitFor();
  expect(await input(tab).inputValue()).toBe("a draft");

  await button(tab, "Account and preferences").click();
  await tab.getByRole("menuitem", { name: "Sign out" }).click();
  await button(tab, "Sign in").waitFor();
  expect(await token(tab)).toBe("");
});

test("an admin is led from the demo to an agent, which a conversation then remembers", async () => {
  const model = await serveModel((request) => [
    `Answered by ${request.messages[0]?.content.match(/I am (\w+)/)?.[1]}.`,
  ]);
  const server = await new LarkPal().start();
  const tab = await openTab(await openBrowser(), server.link);
  const nextStep = () => tab.locator("[aria-current=step]").getAttribute("href");
  expect(await nextStep()).toBe("/admin/models");

  const model_id = await server.addModel(model);
  await tab.reload();
  await expect.poll(nextStep).toBe("/admin/agents");

  for (const name of ["Ada", "Bob"]) await server.post("/agents", { name, model_id, system_prompt: `I am ${name}` });
  await tab.reload();
  await button(tab, "Agent: Ada (draft)").waitFor();
  await ask(tab, "Who is it?");
  await tab.getByText("Answered by Ada.").waitFor();
  await button(tab, "Agent: Ada (draft)").click();
  await tab.getByRole("menuitemradio", { name: "Bob" }).click();
  await ask(tab, "And now?");
  await tab.getByText("Answered by Bob.").waitFor();
  await button(await signedInTab(tab.url(), await server.token()), "Agent: Bob (draft)").waitFor();
});

test("on a phone, old conversations are found and renamed, and the theme and language stay", async () => {
  const server = await new LarkPal().start();
  await server.post("/conversations", { title: "报价 100%" });
  await Promise.all(Array.from({ length: 60 }, (_, i) => server.post("/conversations", { title: `note ${i}` })));
  const phone = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };
  const tab = await signedInTab(server.origin, await server.token(), phone);
  const drawer = tab.getByRole("dialog", { name: "Menu" });
  await button(tab, "Menu").click();
  await drawer.getByRole("searchbox").fill("100%");
  await drawer.getByRole("link", { name: "报价 100%" }).click();
  await tab.getByRole("heading", { name: "报价 100%" }).waitFor();
  await drawer.waitFor({ state: "detached" });

  await button(tab, "Menu").click();
  await drawer.getByRole("searchbox").fill("报价");
  await drawer.getByRole("listitem").filter({ hasText: "报价" }).getByRole("button").click();
  await tab.getByRole("menuitem", { name: "Rename" }).click();
  await tab.getByLabel("Title").fill("长".repeat(201));
  await tab.keyboard.press("Enter");
  await tab.locator("[data-field=title]").getByRole("alert").getByText("200").waitFor();
  await tab.getByLabel("Title").fill("新报价");
  await tab.keyboard.press("Enter");
  await drawer.getByRole("link", { name: "新报价" }).waitFor();
  await expect.poll(() => tab.title()).toBe("新报价 · LarkPal");

  for (const name of ["Dark", "简体中文"]) {
    await button(tab, "Account and preferences").click();
    await tab.getByRole("menuitemradio", { name }).click();
  }
  await button(tab, "1 台设备").click();
  await tab.getByRole("dialog").getByText("手机").waitFor();
  expect(await tab.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(22, 24, 29)");
  expect(await tab.evaluate(() => document.documentElement.scrollWidth)).toBe(phone.viewport.width);
});
