import { Bot, Cpu } from "lucide-react";
import { Route, Switch, useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, data } from "../../api/client";
import { LinkButton } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Card, Cards } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { useModels } from "../shared/choices";
import { Detail } from "../shared/Detail";
import { about, AgentMenu, AGENTS, AgentStatus, PublishItem, type Agent } from "./actions";
import { AgentEditor } from "./AgentEditor";
import { t } from "./text";

export default function AgentsPage() {
  return (
    <Switch>
      <Route path={`${AGENTS.href}/new`} component={NewAgent} />
      <Route path="/admin/agents/:id">
        {({ id }) => (
          <Detail id={id} parent={AGENTS} load={() => data(api.GET("/agents/{agent_id}", about(id)))}>
            {(agent) => <AgentEditor agent={agent} />}
          </Detail>
        )}
      </Route>
      <Route component={AgentList} />
    </Switch>
  );
}

const NO_MODELS = (
  <Empty icon={Cpu} title={t.noModels} hint={t.noModelsHint}>
    <LinkButton href="/admin/models" variant="primary">
      {t.addModel}
    </LinkButton>
  </Empty>
);

function NewAgent() {
  const [query] = useSearchParams();
  const models = useModels();
  const modelId = query.get("model") ?? models.data?.find(({ type }) => type === "chat")?.id;
  if (modelId) return <AgentEditor modelId={modelId} />;
  return (
    <Page title={t.newAgent} parent={AGENTS}>
      <Loaded query={models}>{() => NO_MODELS}</Loaded>
    </Page>
  );
}

function AgentList() {
  const models = useModels();
  const add = <AddButton label={t.newAgent} onClick={() => navigate(`${AGENTS.href}/new`)} />;
  const noAgents = (
    <Empty icon={Bot} title={t.noAgents} hint={t.noAgentsHint}>
      {add}
    </Empty>
  );
  return (
    <Page title={t.agents} description={t.about} actions={add}>
      <PagedList
        queryKey={["agents"]}
        load={(page, name_like) => data(api.GET("/agents", { params: { query: { page, name_like } } }))}
        search={t.searchAgents}
        empty={
          <Loaded query={models}>{(all) => (all.some(({ type }) => type === "chat") ? noAgents : NO_MODELS)}</Loaded>
        }
      >
        {(agents) => (
          <Cards>
            {agents.map((agent) => (
              <AgentCard key={agent.id} agent={agent} />
            ))}
          </Cards>
        )}
      </PagedList>
    </Page>
  );
}

function AgentCard({ agent }: { agent: Agent }) {
  const model = useModels().data?.find(({ id }) => id === agent.model_id);
  const [tools, bases] = [agent.tool_ids?.length, agent.knowledge_ids?.length];
  const parts = [model?.display_name, tools && t.toolCount(tools), bases && t.baseCount(bases)];
  const menu = (
    <AgentMenu agent={agent}>
      <PublishItem agent={agent} />
    </AgentMenu>
  );
  return (
    <Card icon={Bot} title={agent.name} hint={agent.description} href={`${AGENTS.href}/${agent.id}`} actions={menu}>
      <AgentStatus agent={agent} />
      {parts.filter(Boolean).join(" · ")}
    </Card>
  );
}
