import type { ReactNode } from "react";
import styles from "./ui.module.css";

export type Tone = "neutral" | "accent" | "good" | "warning" | "danger";

/** A status or a kind, in a word. */
export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className={styles.badge} data-tone={tone}>
      {children}
    </span>
  );
}
