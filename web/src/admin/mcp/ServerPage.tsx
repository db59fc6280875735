import { RefreshCw, SearchX, Wrench } from "lucide-react";
import { useState } from "react";
import { api, data, type Schemas } from "../../api/client";
import { useAction } from "../../api/queries";
import { plainText } from "../../client/json";
import { Alert } from "../../ui/Alert";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { Page, Section } from "../../ui/Page";
import { SearchBox } from "../../ui/SearchBox";
import { Name, Table } from "../../ui/Table";
import { parametersOf } from "../shared/arguments";
import { useServerTools } from "../shared/choices";
import { Trial } from "../shared/Trial";
import { ConnectButton, ServerMenu, ServerStatus } from "./parts";
import { about, addressOf, SERVERS, type Server } from "./server";
import { t } from "./text";

type Tool = Schemas["McpserverTool"];

const SEARCHABLE_FROM = 10;

export function ServerPage({ server }: { server: Server }) {
  const tools = useServerTools(server.id, server.status);
  const refresh = useAction(
    () => api.POST("/mcp-servers/{mcp_server_id}/actions/refresh-tools", about(server.id)),
    t.refreshed,
  );
  const refreshButton = server.status !== "disconnected" && (
    <Button variant="outline" small busy={refresh.isPending} onClick={() => refresh.mutate()}>
      <RefreshCw />
      {t.refresh}
    </Button>
  );
  return (
    <Page
      title={server.name}
      parent={SERVERS}
      description={server.description}
      actions={<ServerMenu server={server} />}
    >
      <Section
        title={
          <>
            {t.transports[server.transport]}
            <ServerStatus server={server} />
          </>
        }
        description={addressOf(server)}
        actions={<ConnectButton server={server} />}
      >
        {server.status === "error" && <Alert tone="danger">{server.last_error}</Alert>}
      </Section>
      <Section title={t.tools} actions={refreshButton}>
        <Loaded query={tools}>
          {(all) =>
            all.length > 0 ? (
              <Tools server={server} tools={all} />
            ) : (
              <Empty icon={Wrench} title={t.noTools} hint={t.noToolsHint} />
            )
          }
        </Loaded>
      </Section>
    </Page>
  );
}

function Tools({ server, tools }: { server: Server; tools: Tool[] }) {
  const [search, setSearch] = useState("");
  const [tried, setTried] = useState<Tool>();
  const shown = tools
    .filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(search.toLowerCase()))
    .map((tool) => ({ ...tool, id: tool.name }));
  const columns = [
    { title: t.tool, cell: (tool: Tool) => <Name icon={Wrench} title={tool.name} hint={tool.description} /> },
    {
      title: t.parameters,
      cell: (tool: Tool) =>
        parametersOf(tool.parameters)
          .map(({ name }) => name)
          .join(", ") || "–",
    },
  ];
  const invoke = (tool: Tool) => (
    <Button variant="outline" small disabled={server.status === "disconnected"} onClick={() => setTried(tool)}>
      {t.invoke}
    </Button>
  );
  return (
    <>
      {(tools.length >= SEARCHABLE_FROM || search) && <SearchBox label={t.searchTools} onSearch={setSearch} />}
      {shown.length > 0 ? (
        <Table items={shown} columns={columns} actions={invoke} />
      ) : (
        <Empty icon={SearchX} title={t.noMatches} />
      )}
      {tried && (
        <Dialog drawer title={tried.name} description={tried.description} onClose={() => setTried(undefined)}>
          <Trial schema={tried.parameters} call={(args) => call(server, tried, args)} />
        </Dialog>
      )}
    </>
  );
}

async function call(server: Server, tool: Tool, args: unknown) {
  const { content, structured_content, is_error, duration_ms } = await data(
    api.POST("/mcp-servers/{mcp_server_id}/tools/{tool_name}/invoke", {
      params: { path: { mcp_server_id: server.id, tool_name: tool.name } },
      body: { arguments: args },
    }),
  );
  // A picture or a sound is named, since its base64 would tell nobody anything.
  const parts = (content as { type: string; text?: string; data?: string }[]).map(
    (part) => part.text ?? (part.data ? `[${part.type}]` : plainText(part)),
  );
  return { failed: is_error, ms: duration_ms, text: parts.join("\n") || plainText(structured_content ?? "") };
}
