import { navigate } from "wouter/use-browser-location";
import { api } from "../../api/client";
import { useAction } from "../../api/queries";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { ItemMenu } from "../shared/ItemMenu";
import { useOverlay } from "../shared/useOverlay";
import { about, SERVERS, type Server } from "./server";
import { ServerDialog } from "./ServerDialog";
import { t } from "./text";

const TONES = { connected: "good", connecting: "accent", error: "danger", disconnected: "neutral" } as const;

export function ServerStatus({ server }: { server: Server }) {
  const status = server.status as keyof typeof TONES;
  return <Badge tone={TONES[status]}>{t.statuses[status]}</Badge>;
}

export function ConnectButton({ server }: { server: Server }) {
  const verb = server.status === "connected" || server.status === "connecting" ? "disconnect" : "connect";
  const action = useAction(
    () => api.POST(`/mcp-servers/{mcp_server_id}/actions/${verb}`, about(server.id)),
    verb === "connect" ? t.nowConnected : t.nowDisconnected,
  );
  return (
    <Button variant="outline" small busy={action.isPending} onClick={() => action.mutate()}>
      {t[verb]}
    </Button>
  );
}

export function ServerMenu({ server }: { server: Server }) {
  const { overlay, open, close } = useOverlay();
  return (
    <>
      <ItemMenu
        id={server.id}
        name={server.name}
        onEdit={() => open(<ServerDialog server={server} onClose={close} />)}
        remove={() => api.DELETE("/mcp-servers/{mcp_server_id}", about(server.id))}
        onDeleted={() => navigate(SERVERS.href, { replace: true })}
      />
      {overlay}
    </>
  );
}
