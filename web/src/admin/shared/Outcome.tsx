import { Badge } from "../../ui/Badge";
import { CopyButton } from "../../ui/CopyButton";
import { formatDuration } from "../../ui/format";
import styles from "./shared.module.css";
import { t } from "./text";

export interface Result {
  failed?: boolean;
  ms: number;
  text: string;
}

/** What a test gave. */
export function Outcome({ failed, ms, text, note }: Result & { note?: string }) {
  return (
    <section className={styles.outcome} role="status" aria-label={t.result}>
      <header>
        <Badge tone={failed ? "danger" : "good"}>{failed ? t.failed : t.succeeded}</Badge>
        <span>{[formatDuration(ms), note].filter(Boolean).join(" · ")}</span>
        <CopyButton text={text} />
      </header>
      <pre tabIndex={0}>{text}</pre>
    </section>
  );
}
