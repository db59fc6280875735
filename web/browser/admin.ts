import type { Locator, Page } from "playwright-core";
import { LarkPal } from "./larkpal";
import { signedInTab } from "./tab";

type Place = Page | Locator;

export const press = (place: Place, name: string) => place.getByRole("button", { name, exact: true }).first().click();
export const errorAt = (tab: Page, name: string) => tab.locator(`[data-field="${name}"] [role=alert]`).innerText();
export const result = (tab: Page) => tab.getByRole("status", { name: "Result" }).locator("pre").innerText();
export const visit = (tab: Page, name: string) =>
  tab.getByRole("navigation").getByRole("link", { name, exact: true }).click();

export async function fromMenu(tab: Page, row: Place, item: string): Promise<void> {
  await press(row, "More actions");
  await tab.getByRole("menuitem", { name: item, exact: true }).click();
}

export async function asOperator(path: string): Promise<[Page, LarkPal]> {
  const server = await new LarkPal().start();
  return [await signedInTab(server.origin + path, await server.token()), server];
}
