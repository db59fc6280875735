import { Toast } from "@base-ui/react/toast";
import { CircleAlert, CircleCheck, X } from "lucide-react";
import { t } from "../text";
import { IconButton } from "./Button";
import { toastManager } from "./toast";
import styles from "./ui.module.css";

export function Toasts() {
  return (
    <Toast.Provider toastManager={toastManager}>
      <Toast.Portal>
        <Toast.Viewport className={styles.toasts} aria-label={t.notifications}>
          <List />
        </Toast.Viewport>
      </Toast.Portal>
    </Toast.Provider>
  );
}

function List() {
  return Toast.useToastManager().toasts.map((toast) => (
    <Toast.Root key={toast.id} toast={toast} className={styles.toast}>
      {toast.type === "good" ? <CircleCheck /> : <CircleAlert />}
      <Toast.Title render={<span />} />
      <Toast.Close render={<IconButton label={t.dismiss} />}>
        <X />
      </Toast.Close>
    </Toast.Root>
  ));
}
