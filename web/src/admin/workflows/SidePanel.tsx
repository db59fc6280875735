import { X } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../../ui/Button";
import styles from "./editor.module.css";
import { t } from "./text";

interface SidePanelProps {
  label: string;
  head: ReactNode;
  onClose?: () => void;
  children: ReactNode;
}

/** Beside the canvas, or on a phone below it. With `nokey`, Backspace in it deletes no node. */
export function SidePanel({ label, head, onClose, children }: SidePanelProps) {
  return (
    <section className={`${styles.panel} nokey`} aria-label={label}>
      <header>
        {head}
        {onClose && (
          <IconButton label={t.close} onClick={onClose}>
            <X />
          </IconButton>
        )}
      </header>
      <div>{children}</div>
    </section>
  );
}
