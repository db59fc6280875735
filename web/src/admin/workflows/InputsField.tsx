import { X } from "lucide-react";
import { IconButton } from "../../ui/Button";
import { Select } from "../../ui/Select";
import type { Draft } from "./draft";
import styles from "./editor.module.css";
import { INPUT, inputsOf, type Input } from "./references";
import { t } from "./text";
import type { Graph } from "./graph";
import { NameAdder } from "./ValuesField";

const TYPES = Object.entries(t.inputTypes).map(([value, label]) => ({ value, label }));

interface InputsFieldProps {
  graph: Graph;
  /** The inputs that nodes read, which are there whether or not they are described. */
  read: readonly string[];
  edit: Draft["edit"];
}

/** Describes a workflow's inputs in its variables, from which the form that runs it is made. */
export function InputsField({ graph, read, edit }: InputsFieldProps) {
  const inputs = inputsOf(graph, read);
  function describe(name: string, input: Input | null) {
    const at = graph.variables.findIndex((variable) => variable.name === INPUT + name);
    const next = input ? [{ ...input, name: INPUT + name }] : [];
    edit((held) => ({
      ...held,
      variables: at < 0 ? [...held.variables, ...next] : held.variables.toSpliced(at, 1, ...next),
    }));
  }
  return (
    <div className={styles.group} role="group" aria-label={t.inputs}>
      <header>
        <h3>{t.inputs}</h3>
      </header>
      {inputs.length === 0 && <p>{t.inputsHint}</p>}
      {inputs.map((input) => (
        <div key={input.name} className={styles.line}>
          <code>{input.name}</code>
          <Select
            label={t.typeOf(input.name)}
            options={TYPES}
            value={input.type || "string"}
            onChange={(type) => describe(input.name, { ...input, type })}
          />
          <IconButton
            label={read.includes(input.name) ? t.inUse : t.remove}
            disabled={read.includes(input.name)}
            onClick={() => describe(input.name, null)}
          >
            <X />
          </IconButton>
        </div>
      ))}
      <NameAdder
        label={t.newInput}
        taken={inputs.map(({ name }) => name)}
        onAdd={(name) => describe(name, { name, type: "string" })}
      />
    </div>
  );
}
