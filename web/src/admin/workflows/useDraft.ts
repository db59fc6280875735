import { useEffect, useState } from "react";
import { toast } from "../../ui/toast";
import { warnOnLeave } from "../../ui/warnOnLeave";
import { Draft } from "./draft";
import { t } from "./text";
import { useShelf } from "./useShelf";
import type { Workflow } from "./workflow";

/** Returns the draft of a workflow, which follows the server while it has no changes, and says so if it is left with some. */
export function useDraft(workflow: Workflow): Draft {
  const shelf = useShelf();
  const [draft] = useState(() => new Draft(shelf, workflow.id, workflow.graph));
  useEffect(() => draft.follow(workflow.graph), [draft, workflow.graph]);
  useEffect(() => warnOnLeave(() => draft.state.dirty), [draft]);
  useEffect(
    () => () => {
      draft.keep();
      if (draft.state.dirty) toast.info(t.keptHere);
    },
    [draft],
  );
  return draft;
}
