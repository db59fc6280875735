import { CircleCheck, CircleMinus, CircleSlash, CircleX, Clock, Hand } from "lucide-react";
import { createElement } from "react";
import { Badge, type Tone } from "../../ui/Badge";
import { formatDuration } from "../../ui/format";
import { Spinner } from "../../ui/Spinner";
import styles from "./canvas.module.css";
import { isActive, type NodeRun, type Status } from "./execution";
import { iconOf } from "./nodeTypes";
import { t } from "./text";
import type { Workflow } from "./workflow";

const TONES: Partial<Record<Status, Tone>> = {
  running: "accent",
  waiting: "warning",
  completed: "good",
  failed: "danger",
};
const ICONS = {
  queued: Clock,
  waiting: Hand,
  completed: CircleCheck,
  failed: CircleX,
  cancelled: CircleSlash,
  skipped: CircleMinus,
};

export function StatusBadge({ status }: { status: Status }) {
  return <Badge tone={TONES[status]}>{t.statuses[status]}</Badge>;
}

/** How a node stands, and how long it took. */
export function RunMark({ run: { status, duration_ms } }: { run: NodeRun }) {
  return (
    <span className={styles.mark} data-tone={TONES[status]}>
      {!isActive(status) && status !== "skipped" && formatDuration(duration_ms)}
      {status === "running" ? (
        <Spinner label={t.statuses.running} />
      ) : (
        createElement(ICONS[status], { role: "img", "aria-label": t.statuses[status] })
      )}
    </span>
  );
}

export function TypeIcon({ type }: { type: string }) {
  return (
    <span className={styles.icon} data-type={type}>
      {createElement(iconOf(type))}
    </span>
  );
}

export function VersionBadge({ workflow: { status, version } }: { workflow: Workflow }) {
  return status === "published" ? (
    <Badge tone="good">{t.publishedAs(version)}</Badge>
  ) : (
    <Badge>{t.draftOf(version)}</Badge>
  );
}
