import { Field as Base } from "@base-ui/react/field";
import { Switch } from "@base-ui/react/switch";
import { Plus, X } from "lucide-react";
import { useState, type ComponentProps } from "react";
import { jsonText, parseExactly } from "../client/json";
import { t } from "../text";
import { Button, IconButton } from "./Button";
import { Field, type FieldProps } from "./Form";
import styles from "./form.module.css";

/** A field's value and the way to change it, as `useFields` binds them. */
export interface Bound<Value, Next = Value> extends FieldProps {
  value: Value | null | undefined;
  onChange: (value: Next) => void;
}

type InputProps = Pick<ComponentProps<"input">, "placeholder" | "required" | "autoFocus" | "maxLength" | "readOnly">;

interface TextFieldProps extends Bound<string>, InputProps {
  type?: "text" | "password" | "url" | "time" | "datetime-local";
  /** Makes it a text area that is at least this high. */
  rows?: number;
  code?: boolean;
}

export function TextField({ name, label, hint, disabled, value, onChange, rows, code, ...input }: TextFieldProps) {
  return (
    <Field {...{ name, label, hint, disabled }}>
      <Base.Control
        {...input}
        className={styles.control}
        data-code={code ? "" : undefined}
        spellCheck={code ? false : undefined}
        autoComplete={input.type === "password" ? "new-password" : "off"}
        render={rows ? <textarea rows={rows} /> : undefined}
        value={value ?? ""}
        onValueChange={(text) => onChange(text)}
      />
    </Field>
  );
}

type NumberFieldProps = Bound<number, number | undefined> &
  InputProps &
  Pick<ComponentProps<"input">, "min" | "max" | "step">;

/** An empty one is undefined. */
export function NumberField({ name, label, hint, disabled, value, onChange, ...input }: NumberFieldProps) {
  // What was typed stays as it is, such as "0.0" on the way to "0.05", while it means the value.
  const [typed, setTyped] = useState("");
  return (
    <Field {...{ name, label, hint, disabled }}>
      <Base.Control
        step="any"
        {...input}
        type="number"
        className={styles.control}
        value={typed !== "" && Number(typed) === value ? typed : (value ?? "")}
        onValueChange={(text) => {
          setTyped(text);
          onChange(text === "" ? undefined : Number(text));
        }}
      />
    </Field>
  );
}

export function SwitchField({ value, onChange, ...field }: Bound<boolean>) {
  return (
    <Field {...field}>
      <Switch.Root className={styles.switch} checked={value ?? false} onCheckedChange={(on) => onChange(on)}>
        <Switch.Thumb />
      </Switch.Root>
    </Field>
  );
}

/** Any JSON, read from `value` once. Text that does not parse keeps the form from being sent; none is undefined. */
export function JsonField<Value>({ value, onChange, rows = 6, ...field }: Bound<Value> & { rows?: number }) {
  const [text, setText] = useState(() => jsonText(value));
  const [error, setError] = useState("");

  function read(control: HTMLInputElement) {
    setText(control.value);
    try {
      onChange((control.value.trim() ? parseExactly(control.value) : undefined) as Value);
      control.setCustomValidity("");
    } catch {
      control.setCustomValidity(t.notJson);
    }
    setError(control.validationMessage);
  }

  return (
    <Field {...field} error={error}>
      <Base.Control
        className={styles.control}
        data-code
        spellCheck={false}
        render={<textarea rows={rows} />}
        value={text}
        onChange={(event) => read(event.target)}
      />
    </Field>
  );
}

/** Names with their values, such as headers or variables, read from `value` once. No name may be there twice. */
export function PairsField({ value, onChange, ...field }: Bound<Record<string, string>>) {
  const [pairs, setPairs] = useState(() => Object.entries(value ?? {}));
  const repeats = (key: string, i: number) =>
    key.trim() !== "" && pairs.findIndex(([other]) => other.trim() === key.trim()) < i;
  function change(next: [string, string][]) {
    setPairs(next);
    onChange(Object.fromEntries(next.filter(([key]) => key.trim()).map(([key, text]) => [key.trim(), text])));
  }
  return (
    <Field {...field}>
      <div className={styles.pairs} role="group" aria-label={field.label}>
        {pairs.map(([key, text], i) => (
          <div key={i}>
            <input
              className={styles.control}
              aria-label={t.name}
              placeholder={t.name}
              required={text !== ""}
              ref={(input) => input?.setCustomValidity(repeats(key, i) ? t.nameTwice : "")}
              value={key}
              onChange={(event) => change(pairs.with(i, [event.target.value, text]))}
            />
            <input
              className={styles.control}
              aria-label={t.value}
              placeholder={t.value}
              value={text}
              onChange={(event) => change(pairs.with(i, [key, event.target.value]))}
            />
            <IconButton label={t.remove} onClick={() => change(pairs.toSpliced(i, 1))}>
              <X />
            </IconButton>
          </div>
        ))}
        <Button variant="outline" small onClick={() => setPairs([...pairs, ["", ""]])}>
          <Plus />
          {t.add}
        </Button>
      </div>
    </Field>
  );
}
