import { expect, test } from "vitest";
import { specOf, valuesOf } from "./values";

const agent = {
  name: "Support",
  tool_ids: ["tool_a", "mcp_b"],
  knowledge_ids: [],
  variables: { company: "Acme", limit: 3, hours: { from: 9 }, nothing: null },
  config: { temperature: 0 },
};

test("an agent that is saved unchanged stays as it was", () => {
  expect(specOf(valuesOf(agent), agent.variables)).toEqual(agent);
});

test("a variable that is changed becomes its text", () => {
  const values = { ...valuesOf(agent), variables: { limit: "007" } };
  expect(specOf(values, agent.variables).variables).toEqual({ limit: "007" });
});
