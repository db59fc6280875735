import { expect, test } from "vitest";
import { argumentsText } from "./argumentsText";

test("arguments read in the order that the tool gets them", () => {
  expect(argumentsText({ path: "报告\u202etxt.sh" })).toBe('{\n  "path": "报告\\u202etxt.sh"\n}');
  expect(argumentsText('{"path')).toBe('{"path');
});
