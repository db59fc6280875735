import { Braces, Globe, Package, Plug } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { api, type Schemas } from "../../api/client";
import { ItemMenu } from "../shared/ItemMenu";
import { t } from "./text";

export type Tool = Schemas["Tool"];

export const TOOLS = { title: t.tools, href: "/admin/tools" };
export const ICONS = { builtin: Package, http: Globe, code: Braces, mcp: Plug };

export const about = (tool_id: string) => ({ params: { path: { tool_id } } });

export function ToolMenu({ tool }: { tool: Tool }) {
  return (
    <ItemMenu
      id={tool.id}
      name={tool.display_name || tool.name}
      remove={() => api.DELETE("/tools/{tool_id}", about(tool.id))}
      onDeleted={() => navigate(TOOLS.href, { replace: true })}
    />
  );
}
