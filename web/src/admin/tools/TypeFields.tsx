import { useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";
import { jsonText } from "../../client/json";
import { Alert } from "../../ui/Alert";
import { LinkButton } from "../../ui/Button";
import { PairsField, TextField } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { MultiSelectField, SelectField } from "../../ui/Select";
import { named, useBases, useServers, useServerTools } from "../shared/choices";
import type { Draft } from "../shared/useDraft";
import { t } from "./text";
import type { Source, Values } from "./values";

const METHODS = (["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] as const).map((value) => ({ value, label: value }));
const BUILTINS = new Map(Object.entries(t.builtins));

interface Props {
  draft: Draft<Values>;
}

function useBuiltins() {
  return useQuery({ queryKey: ["builtins"], queryFn: () => data(api.GET("/builtin-tools")) }).data?.items ?? [];
}

export function useSource({ config }: Values): Source | undefined {
  const sources = [...useBuiltins().filter(() => config.builtin), ...(useServerTools(config.mcp_server_id).data ?? [])];
  return sources.find(({ name }) => name === (config.builtin ?? config.tool_name));
}

/** Makes the tool stand for another source, and keeps a name and a description of the admin's own. */
function adopt(values: Values, from: Source | undefined, to: Source | undefined): Values {
  const take = (key: "name" | "description") => (values[key] && values[key] !== from?.[key] ? values : to)?.[key] ?? "";
  return { ...values, name: take("name"), description: take("description"), parameters: jsonText(to?.parameters) };
}

export function BuiltinFields({ draft: { values, setValues, bind } }: Props) {
  const builtins = useBuiltins();
  const bases = useBases();
  const find = (wanted?: string) => builtins.find(({ name }) => name === wanted);
  const chosen = find(values.config.builtin);
  const choose = (builtin: string) =>
    setValues({ ...adopt(values, chosen, find(builtin)), config: { ...values.config, builtin, knowledge_ids: [] } });
  const options = builtins.map(({ name, display_name }) => ({
    value: name,
    label: BUILTINS.get(name) ?? display_name,
  }));
  return (
    <>
      <SelectField {...bind("config.builtin")} label={t.builtin} options={options} onChange={choose} />
      {chosen?.needs_knowledge_ids && (
        <MultiSelectField {...bind("config.knowledge_ids")} label={t.knowledge} options={named(bases.data)} />
      )}
    </>
  );
}

export function McpFields({ draft: { values, setValues, bind } }: Props) {
  const { config } = values;
  const servers = useServers().data;
  const tools = useServerTools(config.mcp_server_id).data ?? [];
  const find = (wanted?: string) => tools.find(({ name }) => name === wanted);
  const choose = (mcp_server_id?: string, tool_name?: string) =>
    setValues({
      ...adopt(values, find(config.tool_name), find(tool_name)),
      config: { ...config, mcp_server_id, tool_name },
    });
  const addServer = (
    <LinkButton href="/admin/mcp" variant="link">
      {t.addServer}
    </LinkButton>
  );
  return (
    <>
      {servers?.length === 0 && (
        <Alert tone="accent" action={addServer}>
          {t.noServers}
        </Alert>
      )}
      <Columns>
        <SelectField {...bind("config.mcp_server_id")} label={t.server} options={named(servers)} onChange={choose} />
        <SelectField
          {...bind("config.tool_name")}
          label={t.serverTool}
          options={tools.map(({ name }) => ({ value: name, label: name }))}
          onChange={(name) => choose(config.mcp_server_id, name)}
        />
      </Columns>
    </>
  );
}

export function HttpFields({ draft: { values, bind } }: Props) {
  const { method = "GET", body } = values.config;
  return (
    <>
      <SelectField {...bind("config.method")} label={t.method} options={METHODS} value={method} />
      <TextField
        {...bind("config.url")}
        label={t.url}
        hint={t.urlHint}
        placeholder="https://api.example.com/search?q={{query}}"
        code
        required
      />
      <PairsField {...bind("config.headers")} label={t.headers} />
      {(body || !["GET", "HEAD"].includes(method)) && (
        <TextField {...bind("config.body")} label={t.body} hint={t.bodyHint} rows={5} code />
      )}
      <PairsField {...bind("secrets")} label={t.secrets} hint={t.secretHint} />
    </>
  );
}
