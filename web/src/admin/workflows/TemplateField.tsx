import { Field as Base } from "@base-ui/react/field";
import { Braces, Variable } from "lucide-react";
import { createContext, use, useRef, useState, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { parseOrText, plainText } from "../../client/json";
import { IconButton } from "../../ui/Button";
import type { Bound } from "../../ui/fields";
import { Field } from "../../ui/Form";
import form from "../../ui/form.module.css";
import { Menu, MenuItem } from "../../ui/Menu";
import styles from "./editor.module.css";
import { iconOf, nodeName } from "./nodeTypes";
import { inTemplate, type Reference } from "./references";
import { t } from "./text";

/** What the node whose form this is can refer to. */
export const ReferencesContext = createContext<readonly Reference[]>([]);

interface TemplateFieldProps extends Bound<string> {
  rows?: number;
  placeholder?: string;
  /** How a reference is written here. */
  write?: (path: string) => string;
  /** Further buttons beside the label. */
  actions?: ReactNode;
}

/** Text that may hold references, with a menu that puts one in at the caret. */
export function TemplateField({
  value,
  onChange,
  rows = 1,
  placeholder,
  write = inTemplate,
  actions,
  ...field
}: TemplateFieldProps) {
  const control = useRef<HTMLTextAreaElement>(null);

  function insert(path: string) {
    const area = control.current;
    if (!area) return;
    const before = area.value.slice(0, area.selectionStart) + write(path);
    flushSync(() => onChange(before + area.value.slice(area.selectionEnd)));
    area.setSelectionRange(before.length, before.length);
    requestAnimationFrame(() => area.focus()); // after the menu has closed
  }

  const trigger = (
    <IconButton label={t.insertReference}>
      <Braces />
    </IconButton>
  );
  return (
    <div className={styles.template} data-rows={rows}>
      <Field {...field}>
        <Base.Control
          className={form.control}
          data-code
          spellCheck={false}
          placeholder={placeholder}
          render={<textarea ref={control} rows={rows} />}
          value={value ?? ""}
          onValueChange={(text) => onChange(text)}
        />
      </Field>
      <span>
        <Menu trigger={trigger}>
          {use(ReferencesContext).map(({ path, node }, i) => (
            <MenuItem key={i} icon={node ? iconOf(node.type) : Variable} onClick={() => insert(path)}>
              <span>
                <code>{path}</code>
                <small>{node ? nodeName(node) : path === "input" ? t.allInputs : t.input}</small>
              </span>
            </MenuItem>
          ))}
        </Menu>
        {actions}
      </span>
    </div>
  );
}

/**
 * Any value, read from `value` once. It is text, unless `json` says or it already is otherwise; then only what does
 * not parse is text, such as a reference. An empty one is undefined.
 */
export function ValueField({
  value,
  onChange,
  json,
  ...field
}: Omit<TemplateFieldProps, "value" | "onChange"> & Bound<unknown> & { json?: boolean }) {
  const [text, setText] = useState(() => plainText(value));
  const [parses] = useState(json || (value !== undefined && typeof value !== "string"));
  return (
    <TemplateField
      {...field}
      value={text}
      onChange={(typed) => {
        setText(typed);
        onChange(typed === "" ? undefined : parses ? parseOrText(typed) : typed);
      }}
    />
  );
}
