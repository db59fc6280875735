import { Link } from "wouter";
import { plainText } from "../../client/json";
import { NumberField, TextField, type Bound } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { MultiSelectField, SelectField } from "../../ui/Select";
import { useTools } from "../shared/choices";
import { ConditionsField } from "./ConditionsField";
import type { Draft } from "./draft";
import styles from "./editor.module.css";
import { configure, type Node } from "./graph";
import type { Schema } from "./nodeTypes";
import { fieldName } from "./problems";
import { useResources } from "./resources";
import { ValueField } from "./TemplateField";
import { t } from "./text";
import { ValuesField } from "./ValuesField";

const LAST = "output_variable";
const ADVANCED = ["temperature", "top_p", "max_tokens", "timeout_ms", "retry_count", "retry_delay_ms"];

/** Where each kind of resource is made. */
const PAGES: Partial<Record<string, string>> = {
  model: "/admin/models",
  tool: "/admin/tools",
  agent: "/admin/agents",
  knowledge_base: "/admin/knowledge",
};

interface ConfigProps {
  node: Node;
  schema: Schema;
  edit: Draft["edit"];
}

/** The form of a node's config, made from the schema of its type. */
export function ConfigFields({ node, schema, edit, faulty }: ConfigProps & { faulty: (field: string) => boolean }) {
  const fields = Object.entries(schema.properties ?? {}).sort(([a], [b]) => Number(a === LAST) - Number(b === LAST));
  const advanced = fields.filter(([name]) => ADVANCED.includes(name));
  const show = ([name, own]: [string, Schema]) => <ConfigField key={name} schema={own} {...{ name, node, edit }} />;
  return (
    <>
      {fields.filter((field) => !advanced.includes(field)).map(show)}
      {advanced.length > 0 && (
        <details
          className={styles.advanced}
          ref={(fold) => {
            if (fold && advanced.some(([name]) => faulty(name))) fold.open = true;
          }}
        >
          <summary>{t.advanced}</summary>
          <Columns>{advanced.map(show)}</Columns>
        </details>
      )}
    </>
  );
}

function ConfigField({ name, node, schema, edit }: ConfigProps & { name: string }) {
  const resources = useResources();
  const tools = useTools().data;
  const field = {
    name,
    label: fieldName(name),
    hint: name in t.fields ? t.fieldHints[name] : schema.description,
    value: node.config?.[name],
    onChange: (value: unknown) =>
      edit((graph) => configure(graph, node.id, name, value === "" ? undefined : value), `${node.id} ${name}`),
  };
  const types = [schema.type].flat();
  const kind = schema["x-resource"] ?? schema.items?.["x-resource"];

  if (name === "conditions") return <ConditionsField node={node} edit={edit} />;
  if (kind) {
    const options = resources[kind] ?? [];
    const hint = options.length === 0 && <Link href={PAGES[kind] ?? "/"}>{t.addFirst[kind]}</Link>;
    if (types.includes("array")) return <MultiSelectField {...(field as Bound<string[]>)} {...{ options, hint }} />;
    const placeholder = kind === "model" && options.length > 0 ? t.defaultModel : undefined;
    return <SelectField {...(field as Bound<string>)} {...{ options, hint, placeholder }} />;
  }
  if (types.includes("object")) {
    const tool = tools?.find(({ id }) => id === node.config?.tool_id);
    return <ValuesField key={tool?.id} {...field} schema={tool?.parameters ?? undefined} />;
  }
  if (types.includes("number") || types.includes("integer")) {
    return <NumberField {...(field as Bound<number, unknown>)} placeholder={plainText(schema.default)} />;
  }
  if (types.includes("string") && !schema["x-template"]) return <TextField {...(field as Bound<string>)} code />;
  return <ValueField {...field} rows={name === "prompt" ? 5 : 3} json={!schema["x-template"]} />;
}
