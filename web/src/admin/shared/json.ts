import { ApiError } from "../../client/api";
import { ErrorCode } from "../../client/wire";
import { t } from "./text";

/** Forms hold JSON as text, so that a draft keeps it while it is half written. */
export function jsonText(value: unknown): string {
  return value == null ? "" : JSON.stringify(value, null, 2);
}

/** A string as it is, and anything else as JSON. */
export function plainText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

/** Reads a field's text, of which none is undefined. It blames the field as the server would. */
export function parseJson(text: string, field: string): unknown {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new ApiError({ code: ErrorCode.invalid, message: t.notJson, errors: [{ field, message: t.notJson }] });
  }
}
