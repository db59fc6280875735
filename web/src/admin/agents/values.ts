import type { Schemas } from "../../api/client";
import { plainText } from "../../client/json";

type Spec = Schemas["ProfileSpec"];

/** An agent as its form holds it: with its MCP servers apart from its tools, and its variables as text. */
export interface Values extends Omit<Spec, "variables"> {
  server_ids: string[];
  variables: Record<string, string>;
}

const isServer = (id: string) => id.startsWith("mcp_");

export function valuesOf(spec: Spec): Values {
  const {
    name,
    description,
    system_prompt,
    model_id,
    tool_ids = [],
    knowledge_ids = [],
    variables = {},
    config,
  } = spec;
  return {
    ...{ name, description, system_prompt, model_id, knowledge_ids, config },
    tool_ids: tool_ids.filter((id) => !isServer(id)),
    server_ids: tool_ids.filter(isServer),
    variables: Object.fromEntries(Object.entries(variables).map(([key, value]) => [key, plainText(value)])),
  };
}

export function specOf({ server_ids, tool_ids = [], ...rest }: Values): Spec {
  return { ...rest, tool_ids: [...tool_ids, ...server_ids] };
}
