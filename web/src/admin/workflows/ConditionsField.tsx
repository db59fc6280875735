import { Field as Base } from "@base-ui/react/field";
import { ArrowUp, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../../ui/Button";
import { Field } from "../../ui/Form";
import form from "../../ui/form.module.css";
import type { Draft } from "./draft";
import styles from "./editor.module.css";
import { changeCondition, conditionsOf, configure, freeName, type Condition, type Node } from "./graph";
import { ELSE } from "./nodeTypes";
import { inExpression } from "./references";
import { TemplateField } from "./TemplateField";
import { t } from "./text";

export function ConditionsField({ node, edit }: { node: Node; edit: Draft["edit"] }) {
  const conditions = conditionsOf(node);
  const names = conditions.map(({ output }) => output);
  const setAll = (all: Condition[]) => edit((graph) => configure(graph, node.id, "conditions", all));

  function add() {
    const at = conditions.length - (conditions.at(-1)?.expression === ELSE ? 1 : 0);
    setAll(conditions.toSpliced(at, 0, { expression: "", output: freeName("case", names) }));
  }

  return (
    <>
      {conditions.map((condition, i) => {
        const path = `conditions[${i}]`;
        const change = (field: keyof Condition) => (text: string) =>
          edit(
            (graph) => changeCondition(graph, node, i, { ...condition, [field]: text }),
            `${node.id} ${path}.${field}`,
          );
        const title = condition.expression === ELSE ? "ELSE" : i === 0 ? "IF" : "ELIF";
        return (
          <div key={i} className={styles.group} role="group" aria-label={title}>
            <header>
              <h3>{title}</h3>
              <IconButton
                label={t.moveUp}
                disabled={i === 0}
                onClick={() => setAll(conditions.toSpliced(i, 1).toSpliced(i - 1, 0, condition))}
              >
                <ArrowUp />
              </IconButton>
              <IconButton label={t.removeBranch} onClick={() => edit((graph) => changeCondition(graph, node, i, null))}>
                <Trash2 />
              </IconButton>
            </header>
            <TemplateField
              name={`${path}.expression`}
              label={t.expression}
              placeholder={'input.topic == "refund"'}
              write={inExpression}
              value={condition.expression}
              onChange={change("expression")}
            />
            <BranchName
              name={`${path}.output`}
              value={condition.output ?? ""}
              taken={names.toSpliced(i, 1)}
              onChange={change("output")}
            />
          </div>
        );
      })}
      <Button variant="outline" onClick={add}>
        <Plus />
        {t.addBranch}
      </Button>
    </>
  );
}

interface BranchNameProps {
  name: string;
  value: string;
  taken: readonly (string | undefined)[];
  onChange: (name: string) => void;
}

/** Passes on no name that is empty or another's, since on the way through one the branch would lose its edges. */
function BranchName({ name, value, taken, onChange }: BranchNameProps) {
  const [refused, setRefused] = useState<string>();
  return (
    <Field name={name} label={t.branchName} error={refused === undefined ? undefined : t.needsOwnName}>
      <Base.Control
        className={form.control}
        value={refused ?? value}
        onBlur={() => setRefused(undefined)}
        onValueChange={(text) => {
          const usable = text.trim() !== "" && !taken.includes(text);
          setRefused(usable ? undefined : text);
          if (usable) onChange(text);
        }}
      />
    </Field>
  );
}
