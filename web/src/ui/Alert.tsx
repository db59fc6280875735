import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

export function Alert({
  tone,
  action,
  children,
}: {
  tone: "warning" | "danger";
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <div role="alert" className={styles.alert} data-tone={tone}>
      <CircleAlert />
      <span>{children}</span>
      {action}
    </div>
  );
}
