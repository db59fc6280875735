import { Select as Base } from "@base-ui/react/select";
import { Check, ChevronDown } from "lucide-react";
import { t } from "../text";
import type { Bound } from "./fields";
import { Field } from "./Form";
import styles from "./form.module.css";
import { OptionLabel, type Option } from "./Menu";
import ui from "./ui.module.css";

interface Choices<Value> {
  options: readonly Option<Value>[];
  placeholder?: string;
}

interface SelectProps<Value> extends Choices<Value> {
  /** For one that has no `Field` around it, such as a filter. */
  label?: string;
  value: Value | null | undefined;
  onChange: (value: Value) => void;
}

export function Select<Value extends string>({ value, onChange, ...choices }: SelectProps<Value>) {
  return (
    <Base.Root value={value ?? null} onValueChange={(next) => next !== null && onChange(next)}>
      <Parts {...choices} chosen={value == null ? [] : [value]} />
    </Base.Root>
  );
}

export function SelectField<Value extends string>(props: Bound<Value> & Choices<Value>) {
  const { value, onChange, options, placeholder, ...field } = props;
  return (
    <Field {...field}>
      <Select {...{ value, onChange, options, placeholder }} />
    </Field>
  );
}

export function MultiSelectField<Value extends string>(props: Bound<Value[]> & Choices<Value>) {
  const { value, onChange, options, placeholder, ...field } = props;
  return (
    <Field {...field}>
      <Base.Root multiple value={value ?? []} onValueChange={(next) => onChange(next)}>
        <Parts {...{ options, placeholder }} chosen={value ?? []} />
      </Base.Root>
    </Field>
  );
}

function Parts(props: Choices<string> & { label?: string; chosen: readonly string[] }) {
  const { options, placeholder = t.choose, label, chosen } = props;
  const shown = chosen.map((value) => options.find((option) => option.value === value)?.label ?? value).join(", ");
  return (
    <>
      <Base.Trigger className={styles.control} aria-label={label}>
        <span data-empty={!shown}>{shown || placeholder}</span>
        <ChevronDown />
      </Base.Trigger>
      <Base.Portal>
        <Base.Positioner sideOffset={4} align="start" alignItemWithTrigger={false}>
          <Base.Popup className={ui.popup}>
            {options.length === 0 && <p>{t.noOptions}</p>}
            {options.map((option) => (
              <Base.Item key={option.value} value={option.value} label={option.label} className={ui.item}>
                <OptionLabel option={option} />
                <Base.ItemIndicator>
                  <Check />
                </Base.ItemIndicator>
              </Base.Item>
            ))}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </>
  );
}
