import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import type { HistoryPage } from "../src/client/wire";
import { call, LarkPal } from "./larkpal";
import { lastMessage, serveModel } from "./loopback";
import { button, exchanges, input, signedInTab } from "./tab";

const MESSAGES = 500;
const CHARACTERS = 20_000;
const LONGEST_TASK_MS = 50;
/** With four characters a piece, about 200 pieces a second: several times a hosted model's pace. */
const PAUSE_MS = 4;

const code = (i: number) =>
  `export function step${i}(items: string[]): number {\n  return items.filter((item) => item !== "").length + ${i}; // 计数\n}\n`;
const section = (i: number) =>
  `## Part ${i}\n\nSome **bold** text with a [link](https://example.com/${i}) and \`code\`. 这一段是中文，用来检验排版的速度。\n\n` +
  `- first\n- second\n\n| Name | Value |\n|---|--:|\n| a | ${i} |\n| b | 2 |\n\n\`\`\`ts\n${code(i)}\`\`\`\n\n`;
const repeat = (part: (i: number) => string) =>
  Array.from({ length: 500 }, (_, i) => part(i))
    .join("")
    .slice(0, CHARACTERS);

const ANSWERS = {
  "mixed Markdown": repeat(section),
  "one code block": "```ts\n" + repeat(code),
  "one table":
    "| n | Name | Note |\n|---|---|---|\n" +
    repeat((i) => `| ${i} | **item ${i}** | 这是第 ${i} 行 and some more text |\n`),
};

test.for(Object.entries(ANSWERS))("no long task while %s streams into a long conversation", async ([name, answer]) => {
  const pieces = answer.match(/.{1,4}/gs) ?? [];
  const model = await serveModel((request) => (lastMessage(request).endsWith("go") ? pieces : [section(0)]), PAUSE_MS);
  const server = await new LarkPal({ ...model, LARKPAL_RATE_LIMITS: "off" }).start();
  const operator = await server.token();
  const { id } = await server.post("/conversations");
  for (let i = 0; i < MESSAGES / 2; i++) {
    const body = JSON.stringify({ prompt: `Question ${i}`, session_id: id });
    await (
      await fetch(`${server.origin}/api/chat/stream`, {
        method: "POST",
        headers: { Authorization: `Bearer ${operator}` },
        body,
      })
    ).text();
  }

  const tab = await signedInTab(`${server.origin}/c/${id}`, operator);
  const showAll = async () => {
    await tab.getByRole("log").evaluate((log) => log.scrollTo({ top: 0 }));
    return tab.locator("article [data-token]:text('export')").count();
  };
  await expect.poll(showAll, { timeout: 60_000 }).toBe(MESSAGES / 2);
  await button(tab, "Jump to the latest").click();
  await input(tab).fill("go");

  // Nothing but the page itself may run in it meanwhile, so the end is awaited on the server.
  const browser = tab.context().browser();
  await browser?.startTracing(tab, { categories: ["disabled-by-default-devtools.timeline", "__metadata"] });
  await tab.keyboard.press("Enter");
  const lengths = async () =>
    (await call<HistoryPage>(`${server.origin}/api/chat/history?limit=1&session_id=${id}`, operator)).messages.map(
      (last) => last.status === "completed" && last.content.length,
    );
  await expect.poll(lengths, { timeout: 90_000, interval: 1000 }).toEqual([answer.length]);
  await sleep(1000);
  const tasks = pageTasks(String(await browser?.stopTracing()));

  expect(await exchanges(tab, "completed").count()).toBe(MESSAGES / 2 + 1);
  const longest = (clock: "dur" | "tdur") => tasks.reduce((most, task) => Math.max(most, (task[clock] ?? 0) / 1000), 0);
  console.info(
    `${name}: the longest of ${tasks.length} tasks took ${longest("dur").toFixed(1)} ms; the most CPU, ${longest("tdur").toFixed(1)} ms.`,
  );
  expect(tasks.length).toBeGreaterThan(100);
  expect(longest("dur")).toBeLessThanOrEqual(LONGEST_TASK_MS);
});

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** Microseconds by the clock, and of CPU. */
  dur?: number;
  tdur?: number;
  args: { name?: string };
}

/** Returns the tasks of a page's own thread. */
function pageTasks(trace: string): TraceEvent[] {
  const events = (JSON.parse(trace) as { traceEvents: TraceEvent[] }).traceEvents;
  const thread = ({ pid, tid }: TraceEvent) => `${pid}/${tid}`;
  const pages = new Set(events.filter(({ args }) => args.name === "CrRendererMain").map(thread));
  return events.filter((event) => event.name === "RunTask" && pages.has(thread(event)));
}
