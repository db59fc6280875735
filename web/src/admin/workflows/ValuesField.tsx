import { Plus, X } from "lucide-react";
import { useState } from "react";
import { isObject } from "../../client/json";
import { Button, IconButton } from "../../ui/Button";
import type { Bound } from "../../ui/fields";
import form from "../../ui/form.module.css";
import styles from "./editor.module.css";
import type { Schema } from "./nodeTypes";
import { ValueField } from "./TemplateField";
import { t } from "./text";

/** Values by name, such as a tool's arguments: a field for each, or all of them as JSON. */
export function ValuesField({ name, label, value, onChange, schema = {} }: Bound<unknown> & { schema?: Schema }) {
  const [wantsJson, setWantsJson] = useState(value != null && !isObject(value));
  const values = isObject(value) ? value : {};
  const known = new Map(Object.entries(schema.properties ?? {}));
  const keys = [...new Set([...known.keys(), ...Object.keys(values)])];
  const fits = value == null || isObject(value);
  const set = (key: string, next: unknown) => onChange({ ...values, [key]: next });
  const without = (key: string) =>
    onChange(Object.fromEntries(Object.entries(values).filter(([other]) => other !== key)));

  return (
    <div className={styles.group} role="group" aria-label={label}>
      <header>
        <h3>{label}</h3>
        <Button small disabled={!fits} onClick={() => setWantsJson(!wantsJson)}>
          {wantsJson ? t.asForm : t.asJson}
        </Button>
      </header>
      {wantsJson ? (
        <ValueField {...{ name, value, onChange }} label="JSON" json rows={5} />
      ) : (
        <>
          {keys.map((key) => {
            const { type = "string", description } = known.get(key) ?? {};
            const remove = (
              <IconButton label={t.remove} onClick={() => without(key)}>
                <X />
              </IconButton>
            );
            return (
              <ValueField
                key={key}
                name={`${name}.${key}`}
                label={key}
                hint={description}
                placeholder={
                  known.has(key)
                    ? `${[type].flat().join(" | ")} · ${schema.required?.includes(key) ? t.required : t.optional}`
                    : ""
                }
                json={![type].flat().includes("string")}
                actions={!known.has(key) && remove}
                value={Object.hasOwn(values, key) ? values[key] : undefined}
                onChange={(next) => set(key, next)}
              />
            );
          })}
          {known.size === 0 && <NameAdder label={t.newName} taken={keys} onAdd={(key) => set(key, "")} />}
        </>
      )}
    </div>
  );
}

export function NameAdder({
  label,
  taken,
  onAdd,
}: {
  label: string;
  taken: readonly string[];
  onAdd: (name: string) => void;
}) {
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  return (
    <form
      className={styles.adder}
      onSubmit={(event) => {
        event.preventDefault();
        onAdd(name);
        setTyped("");
      }}
    >
      <input
        className={form.control}
        aria-label={label}
        placeholder={label}
        maxLength={128}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <Button type="submit" variant="outline" disabled={name === "" || taken.includes(name)}>
        <Plus />
        {t.add}
      </Button>
    </form>
  );
}
