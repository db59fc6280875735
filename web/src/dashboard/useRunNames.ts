import { useQuery } from "@tanstack/react-query";
import { api, everyItem } from "../api/client";
import { useAgents } from "../chat/agents";
import { t } from "./text";
import type { LiveRun } from "./useFeed";

/** Returns a way to name a run: by its title if it is one's own, or else by what answers it. */
export function useRunNames(): (run: LiveRun) => { title: string; hint: string } {
  const agents = useAgents();
  const workflows = useQuery({
    queryKey: ["dashboard", "workflows"],
    queryFn: () => everyItem((query) => api.GET("/workflows", { params: { query } })),
  }).data;
  return (run) => {
    const agent = agents?.find(({ id }) => id === run.agent_id)?.name;
    const user = run.is_own ? t.you : run.open_id;
    if (run.workflow_id)
      return { title: workflows?.find(({ id }) => id === run.workflow_id)?.name ?? t.workflow, hint: user };
    if (run.title) return { title: run.title, hint: [user, agent].filter(Boolean).join(" · ") };
    return { title: agent ?? t.conversation, hint: user };
  };
}
