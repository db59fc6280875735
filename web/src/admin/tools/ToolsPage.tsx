import { Wrench } from "lucide-react";
import { Route, Switch } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, data, exactData } from "../../api/client";
import { Badge } from "../../ui/Badge";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { Page, Row } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Card, Cards } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { labelled } from "../shared/choices";
import { Detail } from "../shared/Detail";
import { Tiles } from "../shared/Tiles";
import { useOverlay } from "../shared/useOverlay";
import { about, ICONS, ToolMenu, TOOLS, type Tool } from "./parts";
import { t } from "./text";
import { ToolEditor } from "./ToolEditor";

const TYPES = labelled(t.types).map((type) => ({ ...type, hint: t.typeHints[type.value], icon: ICONS[type.value] }));

export default function ToolsPage() {
  return (
    <Switch>
      {TYPES.map(({ value }) => (
        <Route key={value} path={`${TOOLS.href}/new/${value}`}>
          <ToolEditor key={value} type={value} />
        </Route>
      ))}
      <Route path="/admin/tools/:id">
        {({ id }) => (
          <Detail
            id={id}
            parent={TOOLS}
            load={() => exactData<Tool>(api.GET("/tools/{tool_id}", { ...about(id), parseAs: "text" }))}
          >
            {(tool) => <ToolEditor tool={tool} type={tool.type} />}
          </Detail>
        )}
      </Route>
      <Route component={ToolList} />
    </Switch>
  );
}

function ToolList() {
  const { overlay, open, close } = useOverlay();
  const types = <Tiles options={TYPES} onChoose={({ value }) => navigate(`${TOOLS.href}/new/${value}`)} />;
  const chooseType = () =>
    open(
      <Dialog title={t.newTool} onClose={close}>
        {types}
      </Dialog>,
    );
  return (
    <Page title={t.tools} description={t.about} actions={<AddButton label={t.newTool} onClick={chooseType} />}>
      <PagedList
        queryKey={["tools"]}
        load={(page, name_like) => data(api.GET("/tools", { params: { query: { page, name_like } } }))}
        search={t.searchTools}
        empty={
          <>
            <Empty icon={Wrench} title={t.noTools} hint={t.noToolsHint} />
            {types}
          </>
        }
      >
        {(tools) => (
          <Cards>
            {tools.map((tool) => (
              <ToolCard key={tool.id} tool={tool} />
            ))}
          </Cards>
        )}
      </PagedList>
      {overlay}
    </Page>
  );
}

function ToolCard({ tool }: { tool: Tool }) {
  return (
    <Card
      icon={ICONS[tool.type]}
      title={tool.display_name || tool.name}
      hint={tool.description}
      href={`${TOOLS.href}/${tool.id}`}
      actions={<ToolMenu tool={tool} />}
    >
      <Row>
        <Badge>{t.types[tool.type]}</Badge>
        {tool.config?.requires_approval && <Badge tone="accent">{t.asks}</Badge>}
        {tool.missing_secrets.length > 0 && <Badge tone="warning">{t.incomplete}</Badge>}
        {tool.display_name && <code>{tool.name}</code>}
      </Row>
    </Card>
  );
}
