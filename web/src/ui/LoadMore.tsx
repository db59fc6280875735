import type { Paging } from "../client/store";
import { t } from "../text";
import { Button } from "./Button";
import { Spinner } from "./Spinner";
import styles from "./ui.module.css";

/** The edge of a list that comes in pages. */
export function LoadMore({ paging, label, onLoad }: { paging: Paging; label: string; onLoad: () => void }) {
  if (paging.status === "ready" && paging.nextCursor === null) return null;
  return (
    <div className={styles.loadMore}>
      {paging.status === "loading" ? (
        <Spinner label={t.loading} />
      ) : (
        <Button onClick={onLoad}>{paging.status === "failed" ? t.loadFailed : label}</Button>
      )}
    </div>
  );
}
