import { memo, useEffect, useEffectEvent, useMemo, useState } from "react";
import { emptyDocument, extend } from "./document";
import styles from "./Markdown.module.css";

/** A huge block must be parsed whole at each update, so it is updated less often: at 200 KB, twice a second. */
const OPEN_CHARACTERS_PER_MS = 400;

export const Markdown = memo(function Markdown({ source, streaming }: { source: string; streaming: boolean }) {
  // Finished text is parsed in one piece, which also resolves links that are defined further down.
  const finished = useMemo(() => (streaming ? null : extend(emptyDocument, source)), [source, streaming]);
  const [growing, setGrowing] = useState(() => finished ?? extend(emptyDocument, source));

  const behind = streaming && growing.source !== source;
  const catchUp = useEffectEvent(() => setGrowing(extend(growing, source)));
  useEffect(() => {
    if (!behind) return;
    const timer = setTimeout(catchUp, (growing.source.length - growing.settledLength) / OPEN_CHARACTERS_PER_MS);
    return () => clearTimeout(timer);
  }, [behind, growing]);

  return (
    <div className={styles.markdown} data-markdown>
      {(finished ?? growing).blocks}
    </div>
  );
});
