import { useQuery } from "@tanstack/react-query";
import { api, data, everyItem, type ListCall } from "../../api/client";

function useAll<Item>(name: string, list: ListCall<Item>) {
  return useQuery({ queryKey: ["all", name], queryFn: () => everyItem(list) });
}

export const useModels = () => useAll("models", (query) => api.GET("/models", { params: { query } }));
export const useProviders = () => useAll("providers", (query) => api.GET("/model-providers", { params: { query } }));
export const useTools = () => useAll("tools", (query) => api.GET("/tools", { params: { query } }));
export const useServers = () => useAll("servers", (query) => api.GET("/mcp-servers", { params: { query } }));
export const useBases = () => useAll("bases", (query) => api.GET("/knowledge-bases", { params: { query } }));

/** The options of a select, from the models of one type. */
export function useModelOptions(type: "chat" | "embedding" | "rerank") {
  const models = useModels().data?.filter((model) => model.type === type) ?? [];
  return models.map((model) => ({
    value: model.id,
    label: model.display_name || model.model_id,
    hint: model.provider_name,
  }));
}

/** The tools that an MCP server listed last. */
export function useServerTools(mcp_server_id: string | undefined, version?: string) {
  const path = { mcp_server_id: mcp_server_id ?? "" };
  return useQuery({
    queryKey: ["server tools", mcp_server_id, version],
    queryFn: async () => (await data(api.GET("/mcp-servers/{mcp_server_id}/tools", { params: { path } }))).tools,
    enabled: Boolean(mcp_server_id),
  });
}

/** The options of a select, from things that have names. */
export function named(items: readonly { id: string; name: string; display_name?: string }[] = []) {
  return items.map(({ id, name, display_name }) => ({ value: id, label: display_name || name }));
}

/** The options of a select, from their labels by value. */
export function labelled<Value extends string>(labels: Record<Value, string>) {
  return Object.entries<string>(labels).map(([value, label]) => ({ value: value as Value, label }));
}
