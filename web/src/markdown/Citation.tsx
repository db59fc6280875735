import { Popover } from "@base-ui/react/popover";
import { createContext, use, type ReactElement, type ReactNode } from "react";
import { texts } from "../language";
import styles from "./Markdown.module.css";

const t = texts(
  { page: (n: number) => `Page ${n}`, source: (n: number) => `Source ${n}` },
  { page: (n) => `第 ${n} 页`, source: (n) => `来源 ${n}` },
);

/** A passage that the knowledge tool found. See docs/knowledge.md. */
export interface Source {
  n: number;
  document: string;
  text: string;
  page?: number;
  section?: string;
}

export type Sources = ReadonlyMap<number, Source>;

/** What the answer that is being shown may cite. */
export const SourcesContext = createContext<Sources>(new Map());

/** [1], [1, 2] or 【1】. */
const MARK = /([[【]\d{1,4}(?:[,，、] ?\d{1,4}){0,9}[\]】])/;

const numbersOf = (mark: string) => Array.from(mark.match(/\d+/g) ?? [], Number);

/** The numbers that a text cites, each once. */
export function citedNumbers(text: string): Set<number> {
  return new Set(text.split(MARK).flatMap((part, i) => (i % 2 ? numbersOf(part) : [])));
}

export function withCitations(text: string): ReactNode {
  const parts = text.split(MARK);
  return parts.length === 1 ? text : parts.map((part, i) => (i % 2 ? <Mark key={i} text={part} /> : part));
}

/** A number that is no source's stays text. */
function Mark({ text }: { text: string }) {
  const sources = use(SourcesContext);
  const cited = numbersOf(text).map((n) => sources.get(n));
  if (!cited.every((source) => source !== undefined)) return text;
  return cited.map((source, i) => (
    <SourcePopover key={i} source={source}>
      <button type="button" className={styles.citation} aria-label={t.source(source.n)}>
        {source.n}
      </button>
    </SourcePopover>
  ));
}

/** Shows the passage when its child, a button, is pressed or pointed at. */
export function SourcePopover({ source, children }: { source: Source; children: ReactElement }) {
  return (
    <Popover.Root>
      <Popover.Trigger openOnHover render={children} />
      <Popover.Portal>
        <Popover.Positioner sideOffset={6}>
          <Popover.Popup className={styles.source}>
            <Popover.Title>{source.document}</Popover.Title>
            <small>{[source.page && t.page(source.page), source.section].filter(Boolean).join(" · ")}</small>
            <Popover.Description>{source.text}</Popover.Description>
          </Popover.Popup>
        </Popover.Positioner>
      </Popover.Portal>
    </Popover.Root>
  );
}
