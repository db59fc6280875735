import { useEffect, useRef, useState } from "react";
import { auth } from "../../api/client";
import { toast } from "../../ui/toast";
import { useFields } from "../../ui/useFields";
import { warnOnLeave } from "../../ui/warnOnLeave";
import { t } from "./text";

/** Forms with unsaved changes. They may hold secrets, so they are kept in memory alone. */
const kept = new Map<string, { before: object; values: object }>();

auth.onLeave(() => kept.clear());
warnOnLeave(() => kept.size > 0);

export function forgetDraft(name: string): void {
  kept.delete(name);
}

export type Draft<Values extends object> = ReturnType<typeof useDraft<Values>>;

/**
 * As `useFields`, but changes outlast the form, however it is left, until they are saved or discarded.
 * `name` is the id of what is edited, or a name for what is being made, and `stored` is what the server has now.
 * The user's own changes are those from `before` to `values`.
 */
export function useDraft<Values extends object>(name: string, stored: Values) {
  const [earlier] = useState(() => kept.get(name) as { before: Values; values: Values } | undefined);
  const fields = useFields(earlier?.values ?? stored);
  const [before, setBefore] = useState(earlier?.before ?? stored);
  const [revision, setRevision] = useState(0);
  const { values } = fields;
  const latest = useRef(values);
  const changed = JSON.stringify(values) !== JSON.stringify(before);

  useEffect(() => {
    latest.current = values;
    if (changed) kept.set(name, { before, values });
    else kept.delete(name);
  }, [name, before, values, changed]);
  useEffect(
    () => () => {
      if (kept.has(name)) toast.info(t.kept);
    },
    [name],
  );

  function reset(to = stored) {
    kept.delete(name);
    fields.setValues(to);
    setBefore(to);
    setRevision(revision + 1);
  }

  /** Takes up the server's answer to saving these `values`, unless that would lose what has been typed since. */
  function saved(answer: Values) {
    if (latest.current === values) reset(answer);
    else setBefore(values);
  }
  const restored = changed && before === earlier?.before;
  return { ...fields, before, changed, restored, revision, reset, saved };
}
