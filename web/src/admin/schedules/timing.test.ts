import { expect, test } from "vitest";
import { choiceOf, describe, timingOf } from "./timing";

test.for([
  ["5 0 * * *", "Every day · 00:05"],
  ["30 9 * * 1-5", "Monday to Friday · 09:30"],
  ["0 18 * * 0", "Every Sunday · 18:00"],
  ["0 * * * *", "Every hour"],
  ["0 9 1 * *", "0 9 1 * *"],
  ["@every 90m", "@every 90m"],
] as const)("%s reads as %s, and is saved as it was", ([cron, words]) => {
  expect(describe({ cron })).toBe(words);
  expect(timingOf(choiceOf({ cron }))).toEqual({ cron });
});

test("a single run keeps its moment", () => {
  const timing = { runAt: "2030-07-31T01:00:00.000Z" };
  expect(timingOf(choiceOf(timing))).toEqual(timing);
});
