import { Fragment, type ReactElement } from "react";
import { parseBlocks, renderTokens } from "./render";

/** More text can change the last block, and join it to the one before. */
const OPEN_BLOCKS = 2;

/** Rendered Markdown that can be extended at the cost of its last blocks alone. */
export interface MarkdownDocument {
  source: string;
  blocks: readonly ReactElement[];
  /** How many blocks no further text can change, and how much of the source they take. */
  settledBlocks: number;
  settledLength: number;
}

export const emptyDocument: MarkdownDocument = { source: "", blocks: [], settledBlocks: 0, settledLength: 0 };

/** Renders the source, keeping the settled blocks of the previous document if the source continues it. */
export function extend(previous: MarkdownDocument, source: string): MarkdownDocument {
  const { blocks, settledBlocks, settledLength } = source.startsWith(previous.source) ? previous : emptyDocument;
  const tail = source.slice(settledLength);
  const parsed = parseBlocks(tail);
  const settling = Math.max(parsed.length - OPEN_BLOCKS, 0);
  return {
    source,
    blocks: blocks
      .slice(0, settledBlocks)
      .concat(parsed.map((block, i) => <Fragment key={settledBlocks + i}>{renderTokens(block.tokens)}</Fragment>)),
    settledBlocks: settledBlocks + settling,
    settledLength: settledLength + (settling > 0 ? startOfLine(tail, parsed[settling]?.line ?? 0) : 0),
  };
}

function startOfLine(text: string, line: number): number {
  const lineEnd = /\r\n?|\n/g;
  for (let i = 0; i < line; i++) lineEnd.exec(text);
  return lineEnd.lastIndex;
}
