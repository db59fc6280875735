import { Copy } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, data } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { MenuItem } from "../../ui/Menu";
import { useFields } from "../../ui/useFields";
import { ItemMenu } from "../shared/ItemMenu";
import { typeName } from "./nodeTypes";
import { t } from "./text";
import { useShelf } from "./useShelf";
import { inWorkflow, loadWorkflow, WORKFLOWS_PATH, type Workflow } from "./workflow";

export function WorkflowMenu({ workflow, onDeleted }: { workflow: Workflow; onDeleted?: () => void }) {
  const [, navigate] = useLocation();
  const shelf = useShelf();
  const [open, setOpen] = useState<"edit" | "duplicate">();
  const close = () => setOpen(undefined);
  function leave() {
    onDeleted?.();
    shelf.put(workflow.id, "");
    navigate(WORKFLOWS_PATH, { replace: true });
  }
  async function rename(details: Details, before: Details) {
    await api.PATCH("/workflows/{workflow_id}", { ...inWorkflow(workflow.id), body: mergePatch(before, details) });
    close();
  }
  return (
    <>
      <ItemMenu
        id={workflow.id}
        name={workflow.name}
        consequence={t.deleteHint}
        remove={() => api.DELETE("/workflows/{workflow_id}", inWorkflow(workflow.id))}
        onEdit={() => setOpen("edit")}
        onDeleted={leave}
      >
        <MenuItem icon={Copy} onClick={() => setOpen("duplicate")}>
          {t.duplicate}
        </MenuItem>
      </ItemMenu>
      {open === "edit" && (
        <DetailsDialog title={t.editDetails} submit={t.save} initial={workflow} onSubmit={rename} onClose={close} />
      )}
      {open === "duplicate" && <NewWorkflow original={workflow} onClose={close} />}
    </>
  );
}

/** Makes a workflow and opens it. It has the saved graph of the original, or else only a start. */
export function NewWorkflow({ original, onClose }: { original?: Workflow; onClose: () => void }) {
  const [, navigate] = useLocation();
  async function create(details: Details) {
    const start = { id: "start", type: "start", name: typeName("start") };
    const graph = original ? (await loadWorkflow(original.id)).graph : { nodes: [start] };
    const { id } = await data(api.POST("/workflows", { body: { ...details, graph } }));
    navigate(`${WORKFLOWS_PATH}/${id}`);
  }
  const initial = original ? { ...original, name: t.copyOf(original.name) } : { name: "" };
  return (
    <DetailsDialog
      title={original ? t.duplicate : t.newWorkflow}
      submit={t.create}
      initial={initial}
      onSubmit={create}
      onClose={onClose}
    />
  );
}

type Details = Pick<Workflow, "name" | "description">;

interface DetailsDialogProps {
  title: string;
  submit: string;
  initial: Details;
  onSubmit: (details: Details, before: Details) => Promise<void>;
  onClose: () => void;
}

function DetailsDialog({ title, submit, initial: { name, description }, onSubmit, onClose }: DetailsDialogProps) {
  const [before] = useState<Details>({ name, description });
  const { values, bind } = useFields(before);
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => onSubmit(values, before)} submit={submit} onCancel={onClose}>
        <TextField {...bind("name")} label={t.name} required autoFocus />
        <TextField {...bind("description")} label={t.description} rows={2} />
      </Form>
    </Dialog>
  );
}
