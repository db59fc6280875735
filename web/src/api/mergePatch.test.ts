import { expect, test } from "vitest";
import { mergePatch } from "./mergePatch";

test.for<[string, object, object, object]>([
  ["nothing, for no change", { a: [1], b: { c: 0 }, d: null }, { b: { c: 0 }, a: [1], e: undefined }, {}],
  ["a changed field alone", { a: 1, b: { c: 1, d: 1 } }, { a: 1, b: { c: 0, d: 1 } }, { b: { c: 0 } }],
  ["null for what is gone", { a: 1, b: { c: 1 } }, { a: undefined, b: {} }, { a: null, b: { c: null } }],
  ["an array whole", { a: [1, 2] }, { a: [1] }, { a: [1] }],
  ["free JSON whole", { b: { free: { c: 1, d: 1 } } }, { b: { free: { c: 1 } } }, { b: { free: { c: 1 } } }],
  ["null for a name that every object inherits", { constructor: "a" }, {}, { constructor: null }],
])("it has %s", ([, before, after, patch]) => {
  expect(JSON.stringify(mergePatch(before, after, /^b\.free$/))).toBe(JSON.stringify(patch));
});
