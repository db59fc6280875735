import type { ToolCall } from "../client/run";
import { citedNumbers, SourcePopover, type Source, type Sources } from "../markdown/Citation";
import styles from "./Exchange.module.css";
import { t } from "./text";

/** Collects what the knowledge tool found. It is known by its output, since an admin may give it any name. */
export function sourcesOf(calls: readonly ToolCall[]): Sources {
  return new Map(calls.flatMap(({ output }) => parse(output)).map((source) => [source.n, source]));
}

function parse(output: string): Source[] {
  if (!output.startsWith('{"sources":')) return [];
  try {
    return (JSON.parse(output) as { sources: Record<string, unknown>[] }).sources.filter(isSource);
  } catch {
    return []; // It is another tool's, or was cut.
  }
}

function isSource(found: Record<string, unknown>): found is Source & Record<string, unknown> {
  const { n, document, text, page = 0, section = "" } = found;
  return (
    [n, page].every((value) => typeof value === "number") &&
    [document, text, section].every((value) => typeof value === "string")
  );
}

export function CitedSources({ content, sources }: { content: string; sources: Sources }) {
  const numbers = sources.size > 0 ? [...citedNumbers(content)] : [];
  const cited = numbers.sort((a, b) => a - b).flatMap((n) => sources.get(n) ?? []);
  if (cited.length === 0) return null;
  return (
    <ul className={styles.sources} aria-label={t.sources}>
      {cited.map((source) => (
        <li key={source.n}>
          <SourcePopover source={source}>
            <button type="button">
              <b>{source.n}</b> {source.document}
            </button>
          </SourcePopover>
        </li>
      ))}
    </ul>
  );
}
