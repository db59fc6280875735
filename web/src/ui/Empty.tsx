import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./layout.module.css";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What to do first. */
  hint?: string;
  /** The button that does it. */
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, hint, children }: EmptyProps) {
  return (
    <div className={styles.empty}>
      <Icon className="emblem" />
      <h3>{title}</h3>
      {hint && <p>{hint}</p>}
      {children && <footer>{children}</footer>}
    </div>
  );
}
