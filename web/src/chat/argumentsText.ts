/** Lays out a tool's arguments. Characters that would reorder the text on screen are shown as escapes. */
export function argumentsText(input: unknown): string {
  const text = typeof input === "string" ? input : JSON.stringify(input, null, 2);
  return text.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
