import { CircleAlert, CircleCheck, Info } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

const ICONS = { accent: Info, good: CircleCheck, warning: CircleAlert, danger: CircleAlert };

interface AlertProps {
  tone: keyof typeof ICONS;
  action?: ReactNode;
  children: ReactNode;
}

export function Alert({ tone, action, children }: AlertProps) {
  const Icon = ICONS[tone];
  return (
    <div role={Icon === CircleAlert ? "alert" : "status"} className={styles.alert} data-tone={tone}>
      <Icon />
      <span>{children}</span>
      {action}
    </div>
  );
}
