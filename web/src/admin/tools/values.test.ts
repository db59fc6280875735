import { expect, test } from "vitest";
import { changesOf, specOf, valuesOf } from "./values";

test("a builtin that is renamed stays that builtin, and goes on following it", () => {
  const source = { name: "calculator", description: "Calculates.", parameters: { type: "object" } };
  const before = valuesOf({ ...source, type: "builtin" });
  const values = { ...before, name: "sums" };
  expect(changesOf(before, values, source)).toEqual({ name: "sums", config: { builtin: "calculator" } });
  expect(specOf(values, source)).toEqual({ name: "sums", type: "builtin", config: { builtin: "calculator" } });
  expect(specOf({ ...values, description: "Mine." }, source).description).toBe("Mine.");
});

test.for([
  ["", undefined],
  ['{"city": "{{city}}"}', { city: "{{city}}" }],
  ['{"days": {{days}}}', '{"days": {{days}}}'],
  ["city={{city}}", "city={{city}}"],
  ["12", "12"],
] as const)("the body %j is sent as %j", ([body, sent]) => {
  expect(specOf({ name: "a", type: "http", parameters: "", config: { body } }).config?.body).toEqual(sent);
});

test("a body that is a string of JSON stays one until it is changed, and is then sent whole", () => {
  const before = valuesOf({ name: "a", type: "http", config: { body: '{"m": 1, "n": 2}' } });
  expect(changesOf(before, { ...before, description: "Mine." })).toEqual({ description: "Mine." });
  expect(changesOf(before, { ...before, config: { body: '{"m": 1}' } })).toEqual({ config: { body: { m: 1 } } });
});
