declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** Parses JSON so that stringifying it gives back each whole number, also an id that is too long for a double. */
export function parseExactly(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text); // which is several times faster
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value,
  );
}

/** Lays a value out as JSON. Null and undefined give no text. */
export function jsonText(value: unknown): string {
  return value == null ? "" : JSON.stringify(value, null, 2);
}

/** A string as it is, and any other value as JSON. Undefined gives no text. */
export function plainText(value: unknown = ""): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Text that is no JSON stays text. */
export function parseOrText(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}
