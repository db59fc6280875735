import { api, data, type Schemas } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { PairsField, TextField } from "../../ui/fields";
import { SelectField } from "../../ui/Select";
import { labelled } from "../shared/choices";
import { Advanced, DraftDialog } from "../shared/DraftForm";
import { useDraft } from "../shared/useDraft";
import type { Preset } from "./presets";
import { t } from "./text";

type Provider = Schemas["Provider"];

type ProviderDialogProps = { onClose: () => void; onSaved?: (provider: Provider) => void } & (
  { provider: Provider; preset?: undefined } | { provider?: undefined; preset: Preset }
);

export function ProviderDialog({ provider, preset, ...dialog }: ProviderDialogProps) {
  const draft = useDraft<Schemas["ModelProviderSpec"]>(
    provider ? provider.id : `new provider ${preset.value}`,
    provider
      ? { ...provider, display_name: provider.display_name === provider.name ? "" : provider.display_name }
      : { name: preset.label, type: preset.type, config: { base_url: preset.baseUrl } },
  );
  const { values, bind } = draft;

  function save() {
    if (!provider) return data(api.POST("/model-providers", { body: values }));
    const body = mergePatch(draft.before, values);
    if (body.name) body.display_name = values.display_name; // An empty one follows the name.
    return data(api.PATCH("/model-providers/{provider_id}", { params: { path: { provider_id: provider.id } }, body }));
  }
  return (
    <DraftDialog {...dialog} title={preset ? t.connect(preset.label) : t.editProvider} draft={draft} save={save}>
      <TextField {...bind("name")} label={t.name} required />
      <TextField
        {...bind("config.base_url")}
        label={t.baseUrl}
        hint={t.baseUrlHint}
        placeholder={preset?.example ?? "https://api.example.com/v1"}
        autoFocus={preset && !preset.baseUrl}
        required
      />
      <TextField
        {...bind("config.api_key")}
        type="password"
        label={t.apiKey}
        hint={t.secretHint}
        autoFocus={Boolean(preset?.baseUrl)}
      />
      <Advanced>
        <TextField {...bind("display_name")} label={t.displayName} placeholder={values.name} />
        <SelectField {...bind("type")} label={t.type} options={labelled(t.providerTypes)} />
        <TextField {...bind("config.api_version")} label={t.apiVersion} hint={t.apiVersionHint} />
        <PairsField {...bind("config.headers")} label={t.headers} hint={t.secretHint} />
        <PairsField {...bind("config.paths")} label={t.paths} hint={t.pathsHint} />
      </Advanced>
    </DraftDialog>
  );
}
