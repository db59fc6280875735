import { ApiError } from "../../client/api";
import { parseExactly } from "../../client/json";
import { ErrorCode } from "../../client/wire";
import { t } from "./text";

/** Reads a field's text, of which none is undefined. It blames the field as the server would. */
export function parseJson(text: string, field: string): unknown {
  try {
    return text.trim() ? parseExactly(text) : undefined;
  } catch {
    throw new ApiError({ code: ErrorCode.invalid, message: t.notJson, errors: [{ field, message: t.notJson }] });
  }
}
