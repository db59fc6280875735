import { useAgents } from "../../chat/agents";
import type { Option } from "../../ui/Menu";
import { named, useBases, useModelOptions, useTools } from "../shared/choices";

export type Resource = Option<string>;

/** Returns all that nodes can name, by the `x-resource` of their schemas. */
export function useResources(): Partial<Record<string, Resource[]>> {
  return {
    model: useModelOptions("chat"),
    agent: named(useAgents()),
    knowledge_base: named(useBases().data),
    tool: named(useTools().data),
  };
}
