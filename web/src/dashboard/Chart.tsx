import { formatNumber } from "../ui/format";
import styles from "./Dashboard.module.css";
import { t } from "./text";
import { age, type Snapshot } from "./useFeed";

/** A chart is full after this long, and then takes in more time. */
const FIRST_SPAN_MS = 5000;

interface ChartProps {
  label: string;
  snapshots: readonly Snapshot[];
  /** Null where there was nothing to measure. */
  read: (snapshot: Snapshot) => number | null;
  /** Bars suit what happens now and then. */
  bars?: boolean;
}

/** A figure over the last minute, from zero to its peak. */
export function Chart({ label, snapshots, read, bars }: ChartProps) {
  const latest = snapshots.at(-1) as Snapshot;
  const span = Math.max(age(snapshots[0]?.at ?? latest.at, latest), FIRST_SPAN_MS);
  const samples = snapshots.flatMap((snapshot) => {
    const value = read(snapshot);
    return value === null ? [] : { x: 100 - (100 * age(snapshot.at, latest)) / span, value };
  });
  const peak = Math.max(0, ...samples.map(({ value }) => value));
  const points = samples.map(({ x, value }) => ({ x, y: 92 - (80 * value) / (peak || 1) }));
  const line = points.map(({ x, y }) => `${x},${y}`).join(" ");

  return (
    <svg
      className={styles.chart}
      viewBox="0 0 100 100"
      preserveAspectRatio="none"
      role="img"
      aria-label={t.lastMinute(label, formatNumber(peak))}
    >
      {bars ? (
        points.map(({ x, y }) => <rect key={x} x={x - 1.1} y={y} width={1.1} height={100 - y} />)
      ) : (
        <>
          <polygon points={`${points[0]?.x ?? 100},100 ${line} ${points.at(-1)?.x ?? 100},100`} />
          <polyline points={line} />
        </>
      )}
    </svg>
  );
}
