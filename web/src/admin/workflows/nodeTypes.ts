import { queryOptions } from "@tanstack/react-query";
import { BookOpen, Bot, Box, Flag, House, Sparkles, Split, UserCheck, Wrench, type LucideIcon } from "lucide-react";
import { api, data } from "../../api/client";
import type { Node } from "./graph";
import { t } from "./text";

/** What the forms read of a JSON Schema. */
export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  "x-resource"?: string;
  "x-template"?: boolean;
}

export interface NodeType {
  type: string;
  description: string;
  config_schema: Schema;
}

// In the order of the palette. The server says which types there are, and one that is not here still gets a card and a form.
const ICONS: Record<string, LucideIcon> = {
  start: House,
  llm: Sparkles,
  knowledge: BookOpen,
  agent: Bot,
  tool: Wrench,
  condition: Split,
  approval: UserCheck,
  end: Flag,
};

export const iconOf = (type: string) => ICONS[type] ?? Box;

export const typeName = (type: string) => t.types[type] ?? type;

export const nodeName = (node: Node) => node.name || node.id;

export const branchName = (node: Node, branch: string) =>
  (node.type === "approval" && t.verdicts[branch]) || branch || t.noBranch;

export const nodeTypesQuery = queryOptions({
  queryKey: ["workflow-node-types"],
  async queryFn() {
    const { items } = await data(api.GET("/workflow-node-types"));
    const rank = ({ type }: { type: string }) => Object.keys(ICONS).indexOf(type) >>> 0; // unknown ones last
    return (items as NodeType[]).toSorted((a, b) => rank(a) - rank(b));
  },
  staleTime: "static",
});

export const ELSE = "true";

/** What a new node begins with. */
export function firstConfig(type: string, model: string | undefined): Node["config"] {
  if (type === "llm") return { model_id: model };
  if (type !== "condition") return {};
  return {
    conditions: [
      { expression: "", output: "if" },
      { expression: ELSE, output: "else" },
    ],
  };
}
