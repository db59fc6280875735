import type { ComponentProps } from "react";
import { formatNumber } from "../ui/format";
import { Chart } from "./Chart";
import styles from "./Dashboard.module.css";
import { t } from "./text";
import type { Snapshot } from "./useFeed";

export function Figures({ snapshots }: { snapshots: readonly Snapshot[] }) {
  const queued = snapshots.at(-1)?.queued;
  return (
    <div className={styles.figures}>
      <Figure
        label={t.running}
        note={queued ? t.queuedCount(formatNumber(queued)) : ""}
        snapshots={snapshots}
        read={(s) => s.running}
      />
      <Figure label={t.connections} snapshots={snapshots} read={(s) => s.connections} />
      <Figure label={t.tokenRate} note={t.perSecond} snapshots={snapshots} read={(s) => s.tokens_per_second} />
      <Figure label={t.firstToken} note="ms" snapshots={snapshots} read={(s) => s.time_to_first_token_ms} bars />
    </div>
  );
}

/** The latest value that there is, above its chart. */
function Figure({ note, ...chart }: ComponentProps<typeof Chart> & { note?: string }) {
  const value = chart.snapshots.map(chart.read).findLast((read) => read !== null);
  return (
    <section aria-label={chart.label}>
      <h2>{chart.label}</h2>
      <p>
        <strong>{value === undefined ? "–" : formatNumber(Math.round(value))}</strong> {value !== undefined && note}
      </p>
      <Chart {...chart} />
    </section>
  );
}
