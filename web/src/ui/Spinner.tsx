import { LoaderCircle } from "lucide-react";
import { t } from "../text";
import styles from "./ui.module.css";

export function Spinner({ label }: { label: string }) {
  return <LoaderCircle role="img" aria-label={label} className={styles.spinner} />;
}

/** Fills the place of something that is loading. It appears only if that takes a while. */
export function Loading() {
  return (
    <div className={styles.loading}>
      <Spinner label={t.loading} />
    </div>
  );
}
