import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, everyItem, type Schemas } from "../api/client";
import { DEFAULT_AGENT } from "../client/wire";
import { useSession } from "../shell/session";

/** Every agent that the user may talk to: the published ones, and for an admin the drafts too. */
export function useAgents(): Schemas["Agent"][] | undefined {
  return useQuery({
    queryKey: ["chat", "agents"],
    queryFn: () =>
      everyItem((query) => api.GET("/agents", { params: { query: { ...query, sort_by: "name", sort_order: "asc" } } })),
  }).data;
}

/** What answers where no agent does. */
export function useRuntime(): { isDemo: boolean; model: string } | undefined {
  const me = useQuery({ queryKey: ["me"], queryFn: () => data(api.GET("/me")) }).data;
  return me && { isDemo: me.runtime === "demo", model: me.model };
}

/**
 * Keeps the user's choice of an agent. `asked` is whom the next prompt names: in a conversation nobody until the user
 * chooses, and on the start page the last choice, or any real agent before the demo.
 */
export function useAgentChoice(conversationId: string | null) {
  const agents = useAgents();
  const runtime = useRuntime();
  const lastKey = `larkpal.agent.${useSession().user}`;
  const [choice, setChoice] = useState<{ conversationId: string | null; agentId: string }>();
  if (choice && choice.conversationId !== conversationId) setChoice(undefined);

  function choose(agentId: string) {
    // The demo is chosen for once, so that it does not hide the first real agent.
    if (agentId !== DEFAULT_AGENT || !runtime?.isDemo) localStorage.setItem(lastKey, agentId);
    setChoice({ conversationId, agentId });
  }

  if (choice || conversationId !== null) return { asked: choice?.agentId, choose };
  const last = localStorage.getItem(lastKey) ?? undefined;
  if (!agents || agents.some(({ id }) => id === last)) return { asked: last, choose };
  const first = agents.find(({ status }) => status === "published") ?? agents[0];
  return { asked: runtime?.isDemo ? first?.id : undefined, choose };
}
