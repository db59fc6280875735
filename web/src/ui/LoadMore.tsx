import { useEffect, useEffectEvent, useRef } from "react";
import type { Paging } from "../client/store";
import { t } from "../text";
import { Button } from "./Button";
import { Spinner } from "./Spinner";
import styles from "./ui.module.css";

/** The edge of a list that comes in pages. It loads the next when it is scrolled into view. */
export function LoadMore({ paging, label, onLoad }: { paging: Paging; label: string; onLoad: () => void }) {
  const { status, nextCursor } = paging;
  const edge = useRef<HTMLDivElement>(null);
  const load = useEffectEvent(onLoad);
  useEffect(() => {
    if (status !== "ready" || !edge.current) return;
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load());
    observer.observe(edge.current);
    return () => observer.disconnect();
  }, [status, nextCursor]);

  if (status === "ready" && nextCursor === null) return null;
  return (
    <div ref={edge} className={styles.loadMore}>
      {status === "loading" ? (
        <Spinner label={t.loading} />
      ) : (
        <Button small onClick={onLoad}>
          {status === "failed" ? t.loadFailed : label}
        </Button>
      )}
    </div>
  );
}
