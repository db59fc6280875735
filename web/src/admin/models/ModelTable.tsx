import { Binary, Image, ListOrdered, MessageSquare } from "lucide-react";
import { api, type Schemas } from "../../api/client";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { formatNumber } from "../../ui/format";
import { Row } from "../../ui/Page";
import { Name, Table } from "../../ui/Table";
import { ItemMenu } from "../shared/ItemMenu";
import { useOverlay } from "../shared/useOverlay";
import { ModelDialog } from "./ModelDialog";
import styles from "./models.module.css";
import { TestDialog } from "./TestDialog";
import { t } from "./text";

type Model = Schemas["AvailableModel"];

const ICONS = { chat: MessageSquare, embedding: Binary, rerank: ListOrdered, image: Image };

/** A provider's models, or without one the server's own, which can only be tested. */
export function ModelTable({ provider, models }: { provider?: Schemas["Provider"]; models: Model[] }) {
  const { overlay, open, close } = useOverlay();
  const editor = (model: Model) => provider && (() => open(<ModelDialog {...{ provider, model }} onClose={close} />));
  const name = (model: Model) => (
    <Name
      icon={ICONS[model.type ?? "chat"]}
      title={model.display_name ?? model.model_id}
      hint={model.display_name === model.model_id ? undefined : model.model_id}
      onClick={editor(model)}
    />
  );
  const actions = (model: Model) => (
    <>
      <Button variant="outline" small onClick={() => open(<TestDialog model={model} onClose={close} />)}>
        {t.test}
      </Button>
      {provider && (
        <ItemMenu
          id={model.id}
          name={model.model_id}
          onEdit={editor(model)}
          remove={() =>
            api.DELETE("/model-providers/{provider_id}/models/{model_id}", {
              params: { path: { provider_id: provider.id, model_id: model.id } },
            })
          }
        />
      )}
    </>
  );
  const columns = [
    { title: t.model, cell: name },
    { title: t.type, cell: (model: Model) => <Abilities model={model} /> },
    { title: t.context, cell: (model: Model) => (model.context_window ? formatNumber(model.context_window) : "–") },
  ];
  return (
    <div className={styles.models}>
      <Table items={models} columns={columns} actions={actions} />
      {overlay}
    </div>
  );
}

function Abilities({ model }: { model: Model }) {
  return (
    <Row>
      <Badge tone="accent">{t.types[model.type ?? "chat"]}</Badge>
      {model.supports_tool_call && <Badge>{t.tools}</Badge>}
      {model.supports_vision && <Badge>{t.vision}</Badge>}
    </Row>
  );
}
