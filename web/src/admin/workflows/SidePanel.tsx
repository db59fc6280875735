import { X } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../../ui/Button";
import styles from "./editor.module.css";
import { t } from "./text";

const ID = "workflow-panel";

/** Spares a keyboard the way there through all of the nodes. */
export const focusPanel = () => document.getElementById(ID)?.focus();

interface SidePanelProps {
  label: string;
  head: ReactNode;
  onClose?: () => void;
  children: ReactNode;
}

/** Beside the canvas, or on a phone below it. With `nokey`, Backspace in it deletes no node. */
export function SidePanel({ label, head, onClose, children }: SidePanelProps) {
  return (
    <section id={ID} tabIndex={-1} className={`${styles.panel} nokey`} aria-label={label}>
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
