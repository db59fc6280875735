import { navigate } from "wouter/use-browser-location";
import { api, data } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { ChatPane } from "../../chat/ChatPane";
import { Alert } from "../../ui/Alert";
import { NumberField, PairsField, SwitchField, TextField } from "../../ui/fields";
import { Columns, Page, Section } from "../../ui/Page";
import { MultiSelectField, SelectField } from "../../ui/Select";
import { labelled, named, useBases, useModelOptions, useServers, useTools } from "../shared/choices";
import { Advanced, DraftForm } from "../shared/DraftForm";
import { NotOnPhone, ToAside } from "../shared/narrow";
import { useDraft, type Draft } from "../shared/useDraft";
import { about, AgentMenu, AGENTS, AgentStatus, isPublished, PublishButton, type Agent } from "./actions";
import { t } from "./text";
import { specOf, valuesOf, type Values } from "./values";

/** The form of an agent with a chat beside it, or that of a new one on a model. */
export function AgentEditor({ agent, modelId }: { agent?: Agent; modelId?: string }) {
  const draft = useDraft(
    agent?.id ?? "new agent",
    valuesOf(agent ?? { name: "", model_id: modelId, system_prompt: t.firstPrompt }),
  );
  const { bind } = draft;
  const models = useModelOptions("chat");

  function save() {
    const spec = specOf(draft.values);
    if (!agent) return data(api.POST("/agents", { body: spec }));
    return data(api.PATCH("/agents/{agent_id}", { ...about(agent.id), body: mergePatch(specOf(draft.before), spec) }));
  }
  const actions = agent && (
    <>
      <PublishButton agent={agent} unsaved={draft.changed} />
      <AgentMenu agent={agent} />
    </>
  );
  return (
    <Page
      title={agent?.name ?? t.newAgent}
      parent={AGENTS}
      badge={
        agent && (
          <NotOnPhone>
            <AgentStatus agent={agent} />
          </NotOnPhone>
        )
      }
      actions={actions}
      width="narrow"
      aside={agent && <ChatPane agentId={agent.id} />}
    >
      {agent && <ToAside label={t.tryIt} />}
      {isPublished(agent) && <Alert tone="accent">{t.locked}</Alert>}
      <DraftForm
        {...{ draft, save }}
        valuesOf={agent && valuesOf}
        submit={agent ? t.save : t.create}
        disabled={isPublished(agent)}
        onSaved={({ id }) => agent ?? navigate(`${AGENTS.href}/${id}`, { replace: true })}
      >
        <Columns>
          <TextField {...bind("name")} label={t.name} required />
          <SelectField {...bind("model_id")} label={t.model} options={models} />
        </Columns>
        <TextField {...bind("description")} label={t.description} hint={t.descriptionHint} placeholder={t.optional} />
        <TextField {...bind("system_prompt")} label={t.prompt} hint={t.promptHint} rows={8} />
        <PairsField {...bind("variables")} label={t.variables} />
        <Abilities bind={bind} locked={isPublished(agent)} />
        <Memory bind={bind} />
        <Advanced>
          <Columns>
            <NumberField
              {...bind("config.temperature")}
              label={t.temperature}
              hint="0–2"
              placeholder={t.modelDefault}
            />
            <NumberField {...bind("config.top_p")} label={t.topP} hint="0–1" placeholder={t.modelDefault} />
          </Columns>
          <Columns>
            <NumberField {...bind("config.max_tokens")} label={t.maxTokens} placeholder={t.modelDefault} />
            <NumberField {...bind("config.max_turns")} label={t.maxTurns} placeholder="25" />
          </Columns>
        </Advanced>
      </DraftForm>
    </Page>
  );
}

type PartProps = Pick<Draft<Values>, "bind">;

function Abilities({ bind, locked }: PartProps & { locked: boolean }) {
  const [tools, servers, bases] = [named(useTools().data), named(useServers().data), named(useBases().data)];
  return (
    <Section title={t.abilities}>
      <MultiSelectField {...bind("tool_ids")} label={t.tools} options={tools} placeholder={t.none} />
      <MultiSelectField
        {...bind("server_ids")}
        label={t.servers}
        hint={t.serversHint}
        options={servers}
        placeholder={t.none}
      />
      <MultiSelectField {...bind("knowledge_ids")} label={t.knowledge} options={bases} placeholder={t.none} />
      <SwitchField {...bind("config.ask_user")} label={t.askUser} hint={t.askUserHint} disabled={locked} />
    </Section>
  );
}

function Memory({ bind }: PartProps) {
  const { name, value, onChange } = bind("config.memory");
  return (
    <Section title={t.memory}>
      <Columns>
        <SelectField
          name={name}
          label={t.remembers}
          options={labelled<string>(t.memories)}
          value={value?.type ?? "all"}
          onChange={(type) => onChange(type === "all" ? undefined : { type })}
        />
        {value?.type === "sliding_window" && (
          <NumberField {...bind("config.memory.max_messages")} label={t.maxMessages} placeholder="20" />
        )}
      </Columns>
    </Section>
  );
}
