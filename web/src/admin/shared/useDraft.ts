import { useEffect, useState } from "react";
import { useSession } from "../../shell/session";
import { toast } from "../../ui/toast";
import { useFields } from "../../ui/useFields";
import { t } from "./text";

/** Forms with unsaved changes. They may hold secrets, so they are kept in memory alone. */
const kept = new Map<string, { owner: string; values: object }>();

addEventListener("beforeunload", (event) => {
  if (kept.size > 0) event.preventDefault();
});

export function forgetDraft(name: string): void {
  kept.delete(name);
}

export type Draft<Values extends object> = ReturnType<typeof useDraft<Values>>;

/**
 * As `useFields`, but changes outlast the form, however it is left, until they are saved or discarded.
 * `name` is the id of what is edited, or a name for what is being made.
 */
export function useDraft<Values extends object>(name: string, initial: Values) {
  const { tenant, openId } = useSession();
  const owner = JSON.stringify([tenant, openId]);
  const [earlier] = useState(() => kept.get(name));
  const resumes = earlier?.owner === owner;
  const fields = useFields(resumes ? (earlier.values as Values) : initial);
  const [{ saved, revision }, setBase] = useState({ saved: initial, revision: 0 });
  const { values } = fields;
  const changed = JSON.stringify(values) !== JSON.stringify(saved);

  useEffect(() => {
    if (changed) kept.set(name, { owner, values });
    else kept.delete(name);
  }, [name, owner, values, changed]);
  useEffect(
    () => () => {
      if (kept.has(name)) toast.info(t.kept);
    },
    [name],
  );

  /** Starts again from what the server has now, which by default is what it had. */
  function reset(to = saved) {
    kept.delete(name);
    fields.setValues(to);
    setBase({ saved: to, revision: revision + 1 });
  }
  return { ...fields, changed, restored: changed && resumes && revision === 0, revision, reset };
}
