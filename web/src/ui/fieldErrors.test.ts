import { expect, test } from "vitest";
import { ApiError } from "../client/api";
import { placeErrors } from "./fieldErrors";

const refusal = (...fields: string[]) =>
  new ApiError({ code: 10000, message: "refused", errors: fields.map((field) => ({ field, message: "is wrong" })) });

test("an error goes to the nearest field, and one without a field is not lost", () => {
  const names = ["name", "config", "config.headers", "tool_ids", "model"];
  expect(placeErrors(refusal("name", "config.headers.X", "tool_ids[1]", "model_id"), names)).toEqual({
    fields: new Map([
      ["name", "is wrong"],
      ["config.headers", "config.headers.X: is wrong"],
      ["tool_ids", "tool_ids[1]: is wrong"],
    ]),
    rest: "model_id: is wrong",
  });
  expect(placeErrors(refusal(), names).rest).toBe("refused");
  expect(placeErrors(new TypeError("Failed to fetch"), names).rest).toBe("The server cannot be reached.");
});
