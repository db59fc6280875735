import { navigate } from "wouter/use-browser-location";
import { api, data, type Schemas } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { useSession } from "../../shell/session";
import { NumberField, PairsField, SwitchField, TextField } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { SelectField } from "../../ui/Select";
import { labelled } from "../shared/choices";
import { Advanced, DraftDialog } from "../shared/DraftForm";
import { useDraft } from "../shared/useDraft";
import { about, SERVERS, type Server } from "./server";
import { t } from "./text";

type Spec = Schemas["McpserverSpec"];

const NEW: Spec = { name: "", transport: "http", auto_connect: true, config: {} };

/** Leaves out the settings of the other transports, and the blank lines that typing leaves among the arguments. */
function specOf({ config, ...server }: Spec, before?: Spec): Spec {
  const { command, args, env, url, headers, ...common } = config;
  const typed = args !== before?.config.args;
  const local = { command, env, args: typed ? args?.map((line) => line.trim()).filter(Boolean) : args };
  return { ...server, config: { ...common, ...(server.transport === "stdio" ? local : { url, headers }) } };
}

export function ServerDialog({ server, onClose }: { server?: Server; onClose: () => void }) {
  const { isOperator } = useSession();
  const draft = useDraft<Spec>(server?.id ?? "new MCP server", server ?? NEW);
  const { before, values, bind } = draft;
  const transports = labelled(t.transports).filter(({ value }) => isOperator || value !== "stdio");
  const args = bind("config.args");

  function save() {
    const spec = specOf(values, before);
    if (!server) return data(api.POST("/mcp-servers", { body: spec }));
    return data(api.PATCH("/mcp-servers/{mcp_server_id}", { ...about(server.id), body: mergePatch(before, spec) }));
  }
  return (
    <DraftDialog
      {...{ draft, save, onClose }}
      title={server ? t.editServer : t.addServer}
      onSaved={({ id }) => server ?? navigate(`${SERVERS.href}/${id}`)}
    >
      <Columns>
        <TextField {...bind("name")} label={t.name} required />
        <SelectField {...bind("transport")} label={t.transport} options={transports} />
      </Columns>
      {values.transport === "stdio" ? (
        <>
          <TextField
            {...bind("config.command")}
            label={t.command}
            hint={t.commandHint}
            placeholder="npx"
            code
            required
          />
          <TextField
            name={args.name}
            label={t.args}
            hint={t.argsHint}
            value={args.value?.join("\n")}
            onChange={(text) => args.onChange(text.split("\n"))}
            rows={3}
            code
          />
          <PairsField key="env" {...bind("config.env")} label={t.env} hint={t.secretHint} />
        </>
      ) : (
        <>
          <TextField {...bind("config.url")} label={t.url} placeholder="https://example.com/mcp" code required />
          <PairsField key="headers" {...bind("config.headers")} label={t.headers} hint={t.secretHint} />
        </>
      )}
      <SwitchField {...bind("config.requires_approval")} label={t.approval} hint={t.approvalHint} />
      <Advanced>
        <TextField {...bind("description")} label={t.description} placeholder={t.optional} />
        <NumberField {...bind("config.timeout_ms")} label={t.timeout} placeholder="60000" />
        <SwitchField {...bind("auto_connect")} label={t.autoConnect} />
      </Advanced>
    </DraftDialog>
  );
}
