import { plainText } from "../shared/json";

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** Parses JSON so that stringifying it gives back each whole number, also an id that is too long for a double. */
export function parseExactly(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value,
  );
}

/** Is `data` for a call that is made with `parseAs: "text"`. */
export async function exactData<T>(call: Promise<{ data?: string }>): Promise<T> {
  return (parseExactly((await call).data ?? "") as { data: T }).data;
}

/** Shows a value: text as it is, and anything else as JSON. */
export function asText(value: unknown): string {
  return value === undefined ? "" : plainText(value);
}

export function parseOrText(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
