export interface HighlightJob {
  language: string;
  code: string;
}

/** Text, and the name of its colour or "". */
export type Span = [text: string, colour: string];

/** Cuts code after every 30 lines. As a block grows, only its last chunk is rendered and laid out again. */
export function chunksOf(code: string): string[] {
  return code.match(/(?:[^\n]*\n|[^\n]+){1,30}/g) ?? [];
}
