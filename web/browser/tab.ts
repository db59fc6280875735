import type { BrowserContext, BrowserContextOptions, Locator, Page } from "playwright-core";
import { expect } from "vitest";
import type { HistoryPage } from "../src/client/wire";
import { openBrowser } from "./chromium";
import { call, type LarkPal } from "./larkpal";

export const input = (tab: Page) => tab.getByRole("textbox", { name: "Message" });
export const button = (tab: Page, name: string) => tab.getByRole("button", { name, exact: true });
export const field = (place: Page | Locator, name: string) => place.getByRole("textbox", { name, exact: true });
export const exchanges = (tab: Page, status: string) => tab.locator(`article[data-status=${status}]`);
export const answerText = async (tab: Page) => (await tab.locator("[data-markdown]").allInnerTexts()).join("\n");
export const token = (tab: Page) => tab.evaluate(() => localStorage.getItem("larkpal.token") ?? "");

export async function openTab(browser: BrowserContext, url: string): Promise<Page> {
  const tab = await browser.newPage();
  await tab.goto(url);
  return tab;
}

/** Opens a browser of its own that has the token. */
export async function signedInTab(url: string, token: string, options?: BrowserContextOptions): Promise<Page> {
  const origins = [{ origin: new URL(url).origin, localStorage: [{ name: "larkpal.token", value: token }] }];
  return openTab(await openBrowser({ storageState: { cookies: [], origins }, ...options }), url);
}

/** Sends a prompt as another channel would, without waiting for its answer. */
export async function sendFrom(origin: string, token: string, body: object): Promise<void> {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`${origin}/api/chat/stream`, { method: "POST", headers, body: JSON.stringify(body) });
  expect(response.status).toBe(200);
  await response.body?.cancel();
}

export async function twoTabs(server: LarkPal): Promise<[Page, Page]> {
  const browser = await openBrowser();
  const tabs = await Promise.all([openTab(browser, server.link), openTab(browser, server.link)]);
  for (const tab of tabs) await tab.getByText("2 devices").waitFor();
  return tabs;
}

export async function choose(tab: Page, label: string, option: string): Promise<void> {
  await tab.getByRole("combobox", { name: label }).click();
  await tab.getByRole("option", { name: option }).click();
}

export async function ask(tab: Page, prompt: string): Promise<void> {
  await input(tab).fill(prompt);
  await input(tab).press("Enter");
}

export async function storedTexts(tab: Page, role: string): Promise<string[]> {
  const url = new URL(tab.url());
  const history = `${url.origin}/api/chat/history?limit=200&session_id=${url.pathname.slice("/c/".length)}`;
  const { messages } = await call<HistoryPage>(history, await token(tab));
  return messages.filter((message) => message.role === role).map((message) => message.content);
}

/** Copying gives an answer's Markdown as the tab holds it. */
export async function expectStoredAnswers(tab: Page): Promise<void> {
  await tab.bringToFront();
  const held = [];
  for (const copy of await tab.locator("article footer > button[data-icon]").all()) {
    await copy.click();
    await copy.and(button(tab, "Copied")).waitFor();
    held.push(await tab.evaluate(() => navigator.clipboard.readText()));
  }
  expect(held).not.toEqual([]);
  expect(held).toEqual((await storedTexts(tab, "assistant")).filter(Boolean));
}
