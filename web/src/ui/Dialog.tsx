import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "../text";
import { IconButton } from "./Button";
import styles from "./ui.module.css";

interface DialogProps {
  title: string;
  description?: string;
  /** A drawer takes the right side of the screen, for a long form or a record. */
  drawer?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** It is open while it is rendered. A click outside leaves it open, since that would lose what was typed. */
export function Dialog({ title, description, drawer, onClose, children }: DialogProps) {
  return (
    <Base.Root open disablePointerDismissal onOpenChange={onClose}>
      <Base.Portal>
        <Base.Backdrop forceRender className={styles.backdrop} />
        <Base.Popup className={styles.dialog} data-drawer={drawer}>
          <Base.Title>{title}</Base.Title>
          {description && <Base.Description>{description}</Base.Description>}
          <div className={styles.dialogBody}>{children}</div>
          <span className={styles.close}>
            <Base.Close render={<IconButton label={t.close} />}>
              <X />
            </Base.Close>
          </span>
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}
