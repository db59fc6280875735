import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Play, Rocket, Save } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { api } from "../../api/client";
import { ApiError } from "../../client/api";
import { explain } from "../../text";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Confirm";
import { toast } from "../../ui/toast";
import { useStore } from "../../ui/useStore";
import type { Draft } from "./draft";
import styles from "./editor.module.css";
import { RunDialog } from "./RunDialog";
import { t } from "./text";
import { inWorkflow, loadWorkflow, saveGraph, type Workflow } from "./workflow";

interface EditorActionsProps {
  workflow: Workflow;
  draft: Draft;
  /** The server has refused the graph for a node's sake. */
  onFault: (node: string) => void;
  onStarted: (execution: string) => void;
}

interface Intent {
  publish?: boolean;
  overwrite?: boolean;
}

/** Saving, publishing and running. */
export function EditorActions({ workflow, draft, onFault, onStarted }: EditorActionsProps) {
  const queries = useQueryClient();
  const { graph, dirty } = useStore(draft);
  const [contested, setContested] = useState<Intent>();
  const [running, setRunning] = useState(false);
  const [inputs, setInputs] = useState<Record<string, unknown>>({});
  const unpublished = dirty || workflow.status !== "published";

  /** Resolves to false if it has to ask first. */
  async function store({ publish, overwrite }: Intent): Promise<boolean> {
    if (!overwrite && draft.isBehind((await loadWorkflow(workflow.id)).graph)) {
      setContested({ publish, overwrite: true });
      return false;
    }
    const sent = draft.state.graph;
    if (draft.state.dirty || overwrite) draft.saved(sent, (await saveGraph(workflow.id, sent)).graph);
    if (publish) await api.POST("/workflows/{workflow_id}/actions/publish", inWorkflow(workflow.id));
    return true;
  }

  const storing = useMutation({
    mutationFn: store,
    onSuccess: (done, { publish }) => done && toast.success(publish ? t.published : t.saved),
    onError(error) {
      const field = error instanceof ApiError ? (error.fields[0]?.field ?? "") : "";
      const node = /^graph\.nodes\[(.+?)\]/.exec(field)?.[1];
      if (node) onFault(node);
      toast.error(node || field === "graph.nodes" ? (draft.state.dirty ? t.notSaved : t.notPublished) : explain(error));
    },
    onSettled: () => queries.invalidateQueries({ queryKey: ["detail", workflow.id] }),
  });
  const busy = (publish: boolean) => storing.isPending && Boolean(storing.variables.publish) === publish;
  const begin = (intent: Intent) => !storing.isPending && storing.mutate(intent);

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    const key = event.key.toLowerCase();
    const typing = event.target instanceof Element && event.target.closest("input, textarea, [role=dialog]");
    if (key === "s") begin({});
    else if (typing || (key !== "z" && key !== "y")) return;
    else if (key === "y" || event.shiftKey) draft.redo();
    else draft.undo();
    event.preventDefault();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return (
    <>
      <span className={styles.saveState} data-dirty={dirty} role="status">
        <span className={styles.wide}>{dirty ? t.unsaved : t.allSaved}</span>
      </span>
      <Button variant="outline" small disabled={!dirty} busy={busy(false)} onClick={() => begin({})}>
        <Save />
        <span className={styles.wide}>{t.save}</span>
      </Button>
      <Button variant="outline" small onClick={() => setRunning(true)}>
        <Play />
        <span className={styles.wide}>{t.run}</span>
      </Button>
      <Button
        variant="primary"
        small
        disabled={!unpublished}
        busy={busy(true)}
        onClick={() => begin({ publish: true })}
      >
        <Rocket />
        {t.publish}
      </Button>
      {running && (
        <RunDialog
          workflow={workflow}
          draft={
            unpublished
              ? { graph, publish: () => storing.mutateAsync({ publish: true }).catch(() => false) }
              : undefined
          }
          inputs={inputs}
          onInputs={setInputs}
          onStarted={onStarted}
          onClose={() => setRunning(false)}
        />
      )}
      {contested && (
        <Confirm
          title={t.contested}
          description={t.contestedHint}
          action={t.overwrite}
          onConfirm={() => begin(contested)}
          onClose={() => setContested(undefined)}
        />
      )}
    </>
  );
}
