import { expect, test } from "vitest";
import { argumentsOf, parametersOf } from "./arguments";

const parameters = parametersOf({
  properties: {
    days: { type: "integer" },
    zip: { type: ["string", "null"] },
    unit: { type: "string", enum: ["C", "F"] },
    tags: { type: "array" },
  },
  required: ["zip"],
});

test("required parameters come first", () => {
  expect(parameters.map(({ name }) => name)).toEqual(["zip", "days", "unit", "tags"]);
});

test("text stays text, the rest is JSON, and an empty field is left out", () => {
  const texts = new Map(Object.entries({ zip: "007", days: "0", unit: '"C"', tags: "" }));
  expect(argumentsOf(parameters, texts)).toStrictEqual({ zip: "007", days: 0, unit: "C" });
});

test("broken JSON blames its field", () => {
  expect(() => argumentsOf(parameters, new Map([["tags", "[1,"]]))).toThrow(
    expect.objectContaining({ fields: [{ field: "arguments.tags", message: "This is not valid JSON." }] }),
  );
});
