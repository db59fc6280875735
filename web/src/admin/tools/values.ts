import type { Schemas } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { jsonText, parseOrText, plainText } from "../../client/json";
import { parseJson } from "../shared/parseJson";

type Spec = Schemas["RegistrySpec"];
export type ToolType = Spec["type"];

/** A tool as its form holds it, with JSON as text. */
export interface Values extends Omit<Spec, "parameters" | "config"> {
  parameters: string;
  config: Omit<Schemas["RegistryConfig"], "body"> & { body: string };
}

/** The builtin, or the tool of an MCP server, that a tool stands for. */
export interface Source {
  name: string;
  description: string;
  parameters: unknown;
}

const takes = (name: string, type: string) => ({ type: "object", properties: { [name]: { type } }, required: [name] });

/** What a new tool of each type begins with. */
export const STARTS: Record<ToolType, Partial<Spec>> = {
  builtin: {},
  http: { parameters: takes("query", "string"), config: { method: "GET" } },
  code: {
    parameters: takes("text", "string"),
    config: { code: "function main({ text }) {\n  return { length: text.length };\n}\n" },
  },
  mcp: {},
};

export function valuesOf({ name, display_name, description, type, parameters, secrets, config }: Spec): Values {
  return {
    ...{ name, display_name, description, type, secrets },
    parameters: jsonText(parameters),
    config: {
      // Without these the name says which, and a new name would change what the tool does.
      ...(type === "builtin" && name && { builtin: name }),
      ...(type === "mcp" && name && { tool_name: name }),
      ...config,
      body: config?.body == null ? "" : plainText(config.body),
    },
  };
}

/**
 * The server shows a source's description and parameters as the tool's own. They are not sent back, so that the tool
 * goes on following its source.
 */
export function specOf(values: Values, source?: Source): Spec {
  const { description, parameters, config } = values;
  return {
    ...values,
    description: description === source?.description ? undefined : description,
    parameters: parameters === jsonText(source?.parameters) ? undefined : parseJson(parameters, "parameters"),
    config: { ...config, body: bodyOf(config.body) },
  };
}

/** The body of a PATCH. A new name goes with the source, which the old one may have stood for. */
export function changesOf(before: Values, values: Values, source?: Source): Partial<Spec> {
  const changes = mergePatch(specOf(before, source), specOf(values, source), /^(parameters|config\.body)$/);
  const { builtin, tool_name } = values.config;
  return changes.name ? { ...changes, config: { builtin, tool_name, ...changes.config } } : changes;
}

/** Text that is no JSON object or array, such as a form or `{"n": {{n}}}`, is a template for the server to fill. */
function bodyOf(text: string): unknown {
  if (!text.trim()) return undefined;
  return /^\s*[[{]/.test(text) ? parseOrText(text) : text;
}
