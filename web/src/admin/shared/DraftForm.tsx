import { ChevronRight } from "lucide-react";
import { Fragment, useState, type FocusEvent, type ReactNode } from "react";
import { Alert } from "../../ui/Alert";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { toast } from "../../ui/toast";
import styles from "./shared.module.css";
import { t } from "./text";
import type { Draft } from "./useDraft";

/** What the server shows for a secret, and takes to mean "keep it". */
const MASK = "********";

interface DraftFormProps<Values extends object, Saved> {
  draft: Draft<Values>;
  save: () => Promise<Saved>;
  /** For a form that stays open: its values, from the server's answer. */
  valuesOf?: (saved: Saved) => Values;
  onSaved?: (saved: Saved) => void;
  onCancel?: () => void;
  submit?: string;
  disabled?: boolean;
  children: ReactNode;
}

/** A form whose buttons stay in view, and that says when it has unsaved changes. */
export function DraftForm<Values extends object, Saved>(props: DraftFormProps<Values, Saved>) {
  const { draft, save, valuesOf, onSaved, children, ...form } = props;
  const discard = (
    <Button variant="link" onClick={() => draft.reset()}>
      {t.discard}
    </Button>
  );
  const unsaved = draft.changed && !form.onCancel && (
    <p className={styles.unsaved}>
      {t.unsaved} {discard}
    </p>
  );
  async function submit() {
    const saved = await save();
    if (valuesOf) draft.saved(valuesOf(saved));
    else draft.reset();
    toast.success(t.saved);
    onSaved?.(saved);
  }
  return (
    <div className={styles.draft} data-disabled={form.disabled} onFocus={selectMask}>
      {draft.restored && (
        <Alert tone="accent" action={discard}>
          {t.restored}
        </Alert>
      )}
      <Form {...form} onSubmit={submit} actions={unsaved}>
        {/* Some fields read their value only once. */}
        <Fragment key={draft.revision}>{children}</Fragment>
      </Form>
    </div>
  );
}

/** So that typing replaces a mask, and does not add to it. */
function selectMask({ target }: FocusEvent) {
  if (target instanceof HTMLInputElement && target.value === MASK) target.select();
}

interface DraftDialogProps<Values extends object, Saved> extends Omit<DraftFormProps<Values, Saved>, "onCancel"> {
  title: string;
  description?: string;
  drawer?: boolean;
  onClose: () => void;
}

/** Saving closes it. Cancel discards its changes, and any other way out keeps them. */
export function DraftDialog<Values extends object, Saved>(props: DraftDialogProps<Values, Saved>) {
  const { title, description, drawer, onClose, onSaved, ...form } = props;
  return (
    <Dialog {...{ title, description, drawer, onClose }}>
      <DraftForm
        {...form}
        onSaved={(saved) => {
          onClose();
          onSaved?.(saved);
        }}
        onCancel={() => {
          form.draft.reset();
          onClose();
        }}
      />
    </Dialog>
  );
}

/** Fields that few need. A mistake in one unfolds them. */
export function Advanced({ children }: { children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <details className={styles.advanced} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        {t.advanced}
      </summary>
      <div onFocus={() => setOpen(true)} onInvalid={() => setOpen(true)}>
        {children}
      </div>
    </details>
  );
}
