import { Plug, SquareTerminal } from "lucide-react";
import { Route, Switch } from "wouter";
import { api, data } from "../../api/client";
import { Empty } from "../../ui/Empty";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Name, Table, type Column } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { Detail } from "../shared/Detail";
import { useOverlay } from "../shared/useOverlay";
import { ServerMenu, ServerStatus } from "./parts";
import { about, addressOf, isConnecting, SERVERS, type Server } from "./server";
import { ServerDialog } from "./ServerDialog";
import { ServerPage } from "./ServerPage";
import { t } from "./text";

const COLUMNS: Column<Server>[] = [
  {
    title: t.name,
    cell: (server) => (
      <Name
        icon={server.transport === "stdio" ? SquareTerminal : Plug}
        title={server.name}
        hint={server.description || addressOf(server)}
        href={`${SERVERS.href}/${server.id}`}
      />
    ),
  },
  { title: t.status, cell: (server) => <ServerStatus server={server} /> },
  { title: t.transport, cell: (server) => t.transports[server.transport] },
  { title: t.tools, cell: (server) => server.tools_count },
];

export default function ServersPage() {
  return (
    <Switch>
      <Route path="/admin/mcp/:id">
        {({ id }) => (
          <Detail
            id={id}
            parent={SERVERS}
            load={() => data(api.GET("/mcp-servers/{mcp_server_id}", about(id)))}
            changing={isConnecting}
          >
            {(server) => <ServerPage server={server} />}
          </Detail>
        )}
      </Route>
      <Route component={ServerList} />
    </Switch>
  );
}

function ServerList() {
  const { overlay, open, close } = useOverlay();
  const add = <AddButton label={t.addServer} onClick={() => open(<ServerDialog onClose={close} />)} />;
  return (
    <Page title={t.servers} description={t.about} actions={add}>
      <PagedList
        queryKey={["servers"]}
        load={(page, name_like) => data(api.GET("/mcp-servers", { params: { query: { page, name_like } } }))}
        search={t.searchServers}
        changing={isConnecting}
        empty={
          <Empty icon={Plug} title={t.noServers} hint={t.noServersHint}>
            {add}
          </Empty>
        }
      >
        {(servers) => <Table items={servers} columns={COLUMNS} actions={(server) => <ServerMenu server={server} />} />}
      </PagedList>
      {overlay}
    </Page>
  );
}
