import { plainText } from "../client/json";

/** Lays out a tool's arguments. Characters that would reorder the text on screen are shown as escapes. */
export function argumentsText(input: unknown): string {
  return plainText(input).replace(
    /\p{Bidi_Control}/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
