import type { Schemas } from "../../api/client";
import { t } from "./text";

export type Server = Schemas["McpServer"];

export const SERVERS = { title: t.servers, href: "/admin/mcp" };

export const about = (mcp_server_id: string) => ({ params: { path: { mcp_server_id } } });
export const isConnecting = (server: Server) => server.status === "connecting";

/** Its URL, or its command line. */
export const addressOf = ({ config }: Server) => config.url ?? [config.command, ...(config.args ?? [])].join(" ");
