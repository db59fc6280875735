import { api, data, type Schemas } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { jsonText } from "../../client/json";
import { NumberField, SwitchField, TextField } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { SelectField } from "../../ui/Select";
import { labelled } from "../shared/choices";
import { Advanced, DraftDialog } from "../shared/DraftForm";
import { parseJson } from "../shared/parseJson";
import { useDraft } from "../shared/useDraft";
import { t } from "./text";

type Config = Schemas["ModelConfig"];
type Values = Omit<Schemas["ModelSpec"], "config"> & { config: Omit<Config, "extra_body"> & { extra_body: string } };

const NEW: Values = {
  model_id: "",
  type: "chat",
  config: { supports_stream: true, supports_tool_call: true, extra_body: "" },
};

function valuesOf({ model_id, display_name, type, context_window, max_output_tokens, config }: Schemas["Model"]) {
  return {
    model_id,
    type,
    display_name: display_name === model_id ? "" : display_name,
    context_window: context_window || undefined,
    max_output_tokens: max_output_tokens || undefined,
    config: { ...config, extra_body: jsonText(config?.extra_body) },
  };
}

/** Leaves out what the model's type has no use for. */
function specOf({ config, ...model }: Values): Schemas["ModelSpec"] {
  const { dimensions, batch_size, extra_body, ...chat } = config;
  const own = model.type === "chat" ? chat : model.type === "embedding" ? { dimensions, batch_size } : {};
  return {
    ...model,
    config: { ...own, extra_body: parseJson(extra_body, "config.extra_body") as Config["extra_body"] },
  };
}

interface ModelDialogProps {
  provider: Schemas["Provider"];
  model?: Schemas["Model"];
  onClose: () => void;
}

export function ModelDialog({ provider, model, onClose }: ModelDialogProps) {
  const draft = useDraft<Values>(model?.id ?? `new model ${provider.id}`, model ? valuesOf(model) : NEW);
  const { values, bind } = draft;
  const isChat = values.type === "chat";
  const hasVectors = model?.type === "embedding"; // which a change of model or dimensions would spoil

  function save() {
    const spec = specOf(values);
    const path = { provider_id: provider.id };
    if (!model) return data(api.POST("/model-providers/{provider_id}/models", { params: { path }, body: spec }));
    const body = mergePatch(specOf(draft.before), spec, /^config\.extra_body\./);
    if (body.model_id) body.display_name = spec.display_name; // An empty one follows the id.
    const params = { path: { ...path, model_id: model.id } };
    return data(api.PATCH("/model-providers/{provider_id}/models/{model_id}", { params, body }));
  }
  const title = model ? t.editModel : t.addModelTo(provider.display_name ?? provider.name);
  return (
    <DraftDialog {...{ title, draft, save, onClose }}>
      <Columns>
        <TextField {...bind("model_id")} label={t.modelId} hint={t.modelIdHint} disabled={hasVectors} required />
        <SelectField {...bind("type")} label={t.type} options={labelled(t.types)} disabled={Boolean(model)} />
      </Columns>
      {isChat && (
        <>
          <Columns>
            <NumberField {...bind("context_window")} label={t.context} hint={t.contextHint} />
            <NumberField {...bind("max_output_tokens")} label={t.maxOutput} hint={t.maxOutputHint} />
          </Columns>
          <SwitchField {...bind("config.supports_tool_call")} label={t.tools} hint={t.toolsHint} />
          <SwitchField {...bind("config.supports_vision")} label={t.vision} />
        </>
      )}
      {values.type === "embedding" && (
        <Columns>
          <NumberField
            {...bind("config.dimensions")}
            label={t.dimensions}
            placeholder={t.optional}
            disabled={hasVectors}
          />
          <NumberField {...bind("config.batch_size")} label={t.batchSize} placeholder="10" />
        </Columns>
      )}
      <Advanced>
        <TextField {...bind("display_name")} label={t.displayName} placeholder={values.model_id} />
        {isChat && (
          <>
            <SwitchField {...bind("config.supports_stream")} label={t.stream} />
            <SelectField
              {...bind("config.reasoning_replay")}
              label={t.replay}
              options={labelled(t.replays)}
              placeholder={t.replays.tools}
            />
          </>
        )}
        <TextField
          {...bind("config.extra_body")}
          label={t.extraBody}
          hint={t.extraBodyHint}
          placeholder='{"enable_thinking": false}'
          rows={3}
          code
        />
      </Advanced>
    </DraftDialog>
  );
}
