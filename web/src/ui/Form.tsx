import { Field as Base } from "@base-ui/react/field";
import { useQueryClient } from "@tanstack/react-query";
import { createContext, use, useEffect, useRef, useState, type ReactNode } from "react";
import { t } from "../text";
import { Alert } from "./Alert";
import { Button } from "./Button";
import { NO_ERRORS, placeErrors } from "./fieldErrors";
import styles from "./form.module.css";

/** The errors of fields, by their names. */
export const ErrorsContext = createContext(NO_ERRORS.fields);

interface FormProps {
  /** What it throws is shown at the fields that the server blames. Success refreshes every query on the page. */
  onSubmit: () => Promise<unknown>;
  /** The label of its button. */
  submit?: string;
  onCancel?: () => void;
  /** Further buttons. */
  actions?: ReactNode;
  disabled?: boolean;
  children: ReactNode;
}

export function Form({ onSubmit, submit = t.save, onCancel, actions, disabled, children }: FormProps) {
  const queries = useQueryClient();
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [errors, setErrors] = useState(NO_ERRORS);
  useEffect(() => {
    form.current?.querySelector<HTMLElement>("[data-field][data-invalid] :is(input, textarea, button)")?.focus();
  }, [errors]);

  async function run() {
    setBusy(true);
    setErrors(NO_ERRORS);
    try {
      await onSubmit();
      void queries.invalidateQueries();
    } catch (error) {
      const fields = form.current?.querySelectorAll<HTMLElement>("[data-field]") ?? [];
      const names = Array.from(fields, ({ dataset }) => dataset.field ?? "");
      setErrors(placeErrors(error, names));
    }
    setBusy(false);
  }

  return (
    <form
      ref={form}
      className={styles.form}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation(); // React would take it on to a form that has this one in a dialog
        if (!busy) void run();
      }}
    >
      <fieldset disabled={disabled}>
        <ErrorsContext value={errors.fields}>{children}</ErrorsContext>
      </fieldset>
      {errors.rest && <Alert tone="danger">{errors.rest}</Alert>}
      <footer>
        {actions}
        {onCancel && (
          <Button variant="outline" onClick={onCancel}>
            {t.cancel}
          </Button>
        )}
        <Button type="submit" variant="primary" busy={busy} disabled={disabled}>
          {submit}
        </Button>
      </footer>
    </form>
  );
}

export interface FieldProps {
  /** The server's name for it, such as `config.base_url`. */
  name: string;
  label: string;
  hint?: ReactNode;
  disabled?: boolean;
}

interface FrameProps extends FieldProps {
  /** What is wrong before the server has been asked. */
  error?: string;
  children: ReactNode;
}

/** The label, hint and error around a control. */
export function Field({ name, label, hint, disabled, error, children }: FrameProps) {
  const problem = use(ErrorsContext).get(name);
  // The server calls the field by its name, and the user knows it by its label.
  const shown = error || (problem?.startsWith(`${name} `) ? label + problem.slice(name.length) : problem);
  return (
    <Base.Root className={styles.field} data-field={name} invalid={Boolean(shown)} disabled={disabled}>
      <Base.Label>{label}</Base.Label>
      {children}
      {hint && <Base.Description>{hint}</Base.Description>}
      {shown && (
        <Base.Error match role="alert">
          {shown}
        </Base.Error>
      )}
    </Base.Root>
  );
}
