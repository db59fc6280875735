import type { Schemas } from "../../api/client";
import { jsonText, parseJson, plainText } from "../shared/json";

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
 * goes on following its source. A body keeps its form, string or JSON, until its text is changed.
 */
export function specOf(values: Values, source?: Source, before?: Spec): Spec {
  const { description, parameters, config } = values;
  const bodyBefore = before?.config?.body;
  return {
    ...values,
    description: description === source?.description ? undefined : description,
    parameters: parameters === jsonText(source?.parameters) ? undefined : parseJson(parameters, "parameters"),
    config: { ...config, body: config.body === plainText(bodyBefore) ? bodyBefore : bodyOf(config.body) },
  };
}

/** Text that is no JSON object or array, such as a form or `{"n": {{n}}}`, is a template for the server to fill. */
function bodyOf(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : text;
  } catch {
    return text.trim() ? text : undefined;
  }
}
