import { Server } from "lucide-react";
import { Badge } from "../ui/Badge";
import { formatNumber } from "../ui/format";
import { Section } from "../ui/Page";
import { Chart } from "./Chart";
import styles from "./Dashboard.module.css";
import { t } from "./text";
import type { Snapshot } from "./useFeed";

/** Enough of a node's random id to tell it from the others. */
export function NodeName({ id }: { id: string }) {
  return <code title={id}>{id.replace("node_", "").slice(0, 6)}</code>;
}

export function Nodes({ snapshots }: { snapshots: readonly Snapshot[] }) {
  return (
    <Section title={t.nodes}>
      <ul className={styles.nodes} aria-label={t.nodes}>
        {snapshots.at(-1)?.nodes.map(({ id, is_reporting: reporting, ...node }) => (
          <li key={id}>
            <header>
              <Server />
              <NodeName id={id} />
              <Badge tone={reporting ? "good" : "warning"}>{reporting ? t.reporting : t.silent}</Badge>
            </header>
            <dl>
              <Count label={t.running} value={node.running} />
              <Count label={t.connections} value={reporting ? node.connections : null} />
              <Count label={t.perSecond} value={reporting ? node.tokens_per_second : null} />
            </dl>
            <Chart
              label={t.tokenRate}
              snapshots={snapshots}
              read={({ nodes }) => nodes.find((other) => other.id === id)?.tokens_per_second ?? null}
            />
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Count({ label, value }: { label: string; value: number | null }) {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{value === null ? "–" : formatNumber(Math.round(value))}</dd>
    </div>
  );
}
