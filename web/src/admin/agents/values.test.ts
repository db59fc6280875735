import { expect, test } from "vitest";
import { mergePatch } from "../../api/mergePatch";
import { specOf, valuesOf } from "./values";

const before = valuesOf({
  name: "Support",
  tool_ids: ["mcp_b", "tool_a"],
  variables: { company: "Acme", limit: 3, hours: { from: 9 }, nothing: null },
});

test("a variable stays what it was until its text is changed", () => {
  const values = { ...before, variables: { ...before.variables, limit: "007" } };
  expect(mergePatch(specOf(before), specOf(values))).toEqual({ variables: { limit: "007" } });
});

test("MCP servers are shown apart from tools, and saved among them", () => {
  expect(before).toMatchObject({ tool_ids: ["tool_a"], server_ids: ["mcp_b"] });
  expect(specOf(before).tool_ids).toEqual(["tool_a", "mcp_b"]);
});
