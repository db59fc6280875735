import { Cpu, Plus } from "lucide-react";
import { api, type Schemas } from "../../api/client";
import { useSession } from "../../shell/session";
import { Alert } from "../../ui/Alert";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page, Section } from "../../ui/Page";
import { AddButton } from "../shared/AddButton";
import { useModels, useProviders } from "../shared/choices";
import { ItemMenu } from "../shared/ItemMenu";
import { Tiles } from "../shared/Tiles";
import { useOverlay } from "../shared/useOverlay";
import { ModelDialog } from "./ModelDialog";
import { ModelTable } from "./ModelTable";
import { presetsFor, type Preset } from "./presets";
import { ProviderDialog } from "./ProviderDialog";
import { t } from "./text";

type Provider = Schemas["Provider"];

export default function ModelsPage() {
  const providers = useProviders();
  const models = useModels();
  const { overlay, open, close } = useOverlay();
  const addModel = (provider: Provider) => open(<ModelDialog provider={provider} onClose={close} />);
  const connect = (preset: Preset) => open(<ProviderDialog preset={preset} onClose={close} onSaved={addModel} />);
  const presets = <Tiles options={presetsFor(useSession().isOperator)} onChoose={connect} />;
  const choosePreset = () =>
    open(
      <Dialog title={t.addProvider} onClose={close}>
        {presets}
      </Dialog>,
    );
  const own = models.data?.filter((model) => model.read_only) ?? [];

  return (
    <Page title={t.models} description={t.about} actions={<AddButton label={t.addProvider} onClick={choosePreset} />}>
      {own.length > 0 && (
        <Section title={t.environment} description={t.environmentHint}>
          <ModelTable models={own} />
        </Section>
      )}
      {providers.data?.length === 0 && (
        <>
          <Empty icon={Cpu} title={t.noProviders} hint={t.noProvidersHint} />
          {presets}
        </>
      )}
      <Loaded query={providers}>
        {(all) =>
          all.map((provider) => <ProviderSection key={provider.id} provider={provider} onAddModel={addModel} />)
        }
      </Loaded>
      {overlay}
    </Page>
  );
}

function ProviderSection({ provider, onAddModel }: { provider: Provider; onAddModel: (provider: Provider) => void }) {
  const { overlay, open, close } = useOverlay();
  const models = useModels();
  const { id, name, display_name = name } = provider;
  const actions = (
    <>
      <Button variant="outline" small onClick={() => onAddModel(provider)}>
        <Plus />
        {t.addModel}
      </Button>
      <ItemMenu
        id={id}
        name={display_name}
        onEdit={() => open(<ProviderDialog provider={provider} onClose={close} />)}
        remove={() => api.DELETE("/model-providers/{provider_id}", { params: { path: { provider_id: id } } })}
        consequence={t.providerGoes}
      />
    </>
  );
  return (
    <Section title={display_name} description={provider.config?.base_url} actions={actions}>
      <Loaded query={models}>
        {(all) => {
          const own = all.filter((model) => model.provider_id === id);
          return own.length > 0 ? (
            <ModelTable provider={provider} models={own} />
          ) : (
            <Alert tone="accent">{t.noModels}</Alert>
          );
        }}
      </Loaded>
      {overlay}
    </Section>
  );
}
