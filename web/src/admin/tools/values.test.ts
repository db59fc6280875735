import { expect, test } from "vitest";
import { specOf, valuesOf } from "./values";

test("a builtin that is renamed stays that builtin, and goes on following it", () => {
  const source = { name: "calculator", description: "Calculates.", parameters: { type: "object" } };
  const values = { ...valuesOf({ ...source, type: "builtin" }), name: "sums" };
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

test("a body that is a string of JSON stays a string", () => {
  const tool = { name: "a", type: "http", config: { body: '{"n": "{{n}}"}' } } as const;
  expect(specOf(valuesOf(tool), undefined, tool)).toEqual(tool);
});
