import { useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";

type ListCall<Item> = Promise<{ data?: { data: { items: Item[]; pagination: { total_pages: number } } } }>;

/** Loads every page of a list. */
function useAll<Item>(name: string, load: (query: { page: number; page_size: number }) => ListCall<Item>) {
  return useQuery({
    queryKey: ["all", name],
    queryFn: async () => {
      const all = [];
      for (let page = 1, pages = 1; page <= pages; page++) {
        const { items, pagination } = await data(load({ page, page_size: 100 }));
        all.push(...items);
        pages = pagination.total_pages;
      }
      return all;
    },
  });
}

export const useModels = () => useAll("models", (query) => api.GET("/models", { params: { query } }));
export const useProviders = () => useAll("providers", (query) => api.GET("/model-providers", { params: { query } }));
export const useTools = () => useAll("tools", (query) => api.GET("/tools", { params: { query } }));
export const useServers = () => useAll("servers", (query) => api.GET("/mcp-servers", { params: { query } }));
export const useBases = () => useAll("bases", (query) => api.GET("/knowledge-bases", { params: { query } }));
export const useAgents = () => useAll("agents", (query) => api.GET("/agents", { params: { query } }));

/** The options of a select, from the models of one type. */
export function useModelOptions(type: "chat" | "embedding" | "rerank") {
  const models = useModels().data?.filter((model) => model.type === type) ?? [];
  return named(models.map((model) => ({ ...model, name: model.model_id })));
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
