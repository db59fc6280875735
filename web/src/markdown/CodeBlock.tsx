import { memo, startTransition, useEffect, useRef, useState } from "react";
import { CopyButton } from "../ui/CopyButton";
import { chunksOf, type HighlightJob, type Span } from "./chunks";
import styles from "./Markdown.module.css";

/** What follows in a longer block has no colours. */
const MAX_HIGHLIGHTED = 50_000;

export function CodeBlock({ language, code }: { language: string; code: string }) {
  const colours = useColours(language, code.slice(0, MAX_HIGHLIGHTED));
  return (
    <figure className={styles.code}>
      <figcaption>
        <span>{language}</span>
        <CopyButton text={code} />
      </figcaption>
      <pre tabIndex={0}>
        {chunksOf(code).map((chunk, i) => (
          <Chunk key={i} text={chunk} colours={colours[i]} />
        ))}
      </pre>
    </figure>
  );
}

/** `colours` is the JSON of the spans of the text's beginning, since a string tells `memo` that nothing has changed. */
const Chunk = memo(function Chunk({ text, colours = "[]" }: { text: string; colours?: string }) {
  const spans = JSON.parse(colours) as Span[];
  const coloured = spans.map(([part]) => part).join("");
  if (!text.startsWith(coloured)) return <span>{text}</span>;
  return (
    <span>
      {spans.map(([part, colour], i) =>
        colour ? (
          <span key={i} data-token={colour}>
            {part}
          </span>
        ) : (
          part
        ),
      )}
      {text.slice(coloured.length)}
    </span>
  );
});

/** Asks for one highlighting at a time, so that streaming code does not pile up work. */
function useColours(language: string, code: string): readonly string[] {
  const [done, setDone] = useState({ language: "", code: "", chunks: [] as string[] });
  const asking = useRef(false);
  useEffect(() => {
    if (asking.current || /^(text|txt|plaintext)?$/.test(language)) return;
    if (done.language === language && done.code === code) return;
    asking.current = true;
    void highlight({ language, code }).then((chunks) => {
      asking.current = false;
      startTransition(() => setDone({ language, code, chunks }));
    });
  }, [language, code, done]);
  return done.chunks;
}

let worker: Worker | undefined;

/** The grammars load with the first code that is shown, and run off the page's thread. */
function highlight(job: HighlightJob): Promise<string[]> {
  worker ??= new Worker(new URL("./highlighter.worker.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(job, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }: MessageEvent<string[]>) => {
      port1.close();
      resolve(data);
    };
  });
}
