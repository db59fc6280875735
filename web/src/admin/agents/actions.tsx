import { Copy, Globe, GlobeOff } from "lucide-react";
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, data, type Schemas } from "../../api/client";
import { useAction } from "../../api/queries";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { MenuItem } from "../../ui/Menu";
import { ItemMenu } from "../shared/ItemMenu";
import { t } from "./text";

export type Agent = Schemas["Agent"];

export const AGENTS = { title: t.agents, href: "/admin/agents" };

export const isPublished = (agent?: Agent) => agent?.status === "published";
export const about = (agent_id: string) => ({ params: { path: { agent_id } } });

export function AgentStatus({ agent }: { agent: Agent }) {
  return isPublished(agent) ? <Badge tone="good">{t.published}</Badge> : <Badge>{t.draft}</Badge>;
}

/** Publishes a draft, and unpublishes any other. */
function usePublishing(agent: Agent) {
  const [verb, icon] = isPublished(agent) ? (["unpublish", GlobeOff] as const) : (["publish", Globe] as const);
  const { mutate, isPending } = useAction(
    () => api.POST(`/agents/{agent_id}/actions/${verb}`, about(agent.id)),
    isPublished(agent) ? t.nowDraft : t.nowPublished,
  );
  return { label: t[verb], icon, busy: isPending, toggle: () => mutate() };
}

/** What is published is what was saved, so unsaved changes hold it back. */
export function PublishButton({ agent, unsaved }: { agent: Agent; unsaved: boolean }) {
  const { label, busy, toggle } = usePublishing(agent);
  const held = unsaved && !isPublished(agent);
  return (
    <Button variant="outline" busy={busy} disabled={held} title={held ? t.saveFirst : undefined} onClick={toggle}>
      {label}
    </Button>
  );
}

export function PublishItem({ agent }: { agent: Agent }) {
  const { label, icon, toggle } = usePublishing(agent);
  return (
    <MenuItem icon={icon} onClick={toggle}>
      {label}
    </MenuItem>
  );
}

export function AgentMenu({ agent, children }: { agent: Agent; children?: ReactNode }) {
  const duplicate = useAction(async () => {
    const copy = await data(api.POST("/agents/{agent_id}/actions/duplicate", { ...about(agent.id), body: {} }));
    navigate(`${AGENTS.href}/${copy.id}`);
  }, t.duplicated);
  return (
    <ItemMenu
      id={agent.id}
      name={agent.name}
      remove={() => api.DELETE("/agents/{agent_id}", about(agent.id))}
      consequence={t.agentGoes}
      onDeleted={() => navigate(AGENTS.href, { replace: true })}
    >
      {children}
      <MenuItem icon={Copy} onClick={() => duplicate.mutate()}>
        {t.duplicate}
      </MenuItem>
    </ItemMenu>
  );
}
