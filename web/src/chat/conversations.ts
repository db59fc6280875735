import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { api, data, type Schemas } from "../api/client";
import type { Conversation } from "../client/wire";
import { useSession } from "../shell/session";
import { useField } from "../ui/useStore";

export const MAX_MATCHES = 100;

function fromApi({ id, title, updated_at, active_run_id, agent_id }: Schemas["Conversation"]): Conversation {
  return { id, title, updatedAt: updated_at, activeRunId: active_run_id, agentId: agent_id ?? undefined };
}

/** Finds a conversation in the live list, or if it is further down than that has been read, on the server. */
export function useConversation(id: string | null): Conversation | undefined {
  const { conversations } = useSession().chat;
  const listed = useField(conversations, "items").find((item) => item.id === id);
  const partial = useField(conversations, "nextCursor") !== null;
  const fetched = useQuery({
    queryKey: ["chat", "conversation", id],
    queryFn:
      id && !listed && partial
        ? () => data(api.GET("/conversations/{conversation_id}", { params: { path: { conversation_id: id } } }))
        : skipToken,
    select: fromApi,
  });
  return listed ?? fetched.data;
}

/** Searches the titles on the server, and again whenever a conversation changes. */
export function useMatches(text: string) {
  const { conversations } = useSession().chat;
  const changes = useField(conversations, "changes");
  const query = { title_like: text, page_size: MAX_MATCHES };
  return useQuery({
    queryKey: ["chat", "matches", text, changes],
    queryFn: async () => (await data(api.GET("/conversations", { params: { query } }))).items.map(fromApi),
    placeholderData: keepPreviousData,
  });
}

export function rename(conversation_id: string, title: string): Promise<unknown> {
  return api.PATCH("/conversations/{conversation_id}", { params: { path: { conversation_id } }, body: { title } });
}
