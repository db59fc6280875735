import { parseJson } from "./parseJson";

interface Property {
  type?: unknown;
  enum?: unknown[];
  description?: string;
  default?: unknown;
}

export interface Parameter extends Property {
  name: string;
  required: boolean;
}

/** The parameters that a JSON Schema names at its top, the required ones first. */
export function parametersOf(schema: unknown): Parameter[] {
  const { properties, required } = (schema ?? {}) as { properties?: Record<string, Property>; required?: string[] };
  return Object.entries(properties ?? {})
    .map(([name, property]) => ({ ...property, name, required: required?.includes(name) ?? false }))
    .sort((a, b) => Number(b.required) - Number(a.required));
}

/** Whether its field holds the argument itself. Every other holds JSON. */
export function isText(parameter: Parameter): boolean {
  return !parameter.enum && [parameter.type].flat().includes("string");
}

/** Reads the arguments from their fields' texts. An empty field is left out. */
export function argumentsOf(parameters: readonly Parameter[], texts: ReadonlyMap<string, string>): object {
  return Object.fromEntries(
    parameters.flatMap((parameter) => {
      const { name } = parameter;
      const text = texts.get(name);
      return text ? [[name, isText(parameter) ? text : parseJson(text, `arguments.${name}`)]] : [];
    }),
  );
}
