import type { Schemas } from "../../api/client";
import { findNode, upstreamOf, type Graph, type Node } from "./graph";

/** The graph's variable that describes an input has this before the input's name. */
export const INPUT = "input.";

export type Input = Schemas["WorkflowVariable"];

export interface Reference {
  path: string;
  /** Whose result it is, unless it is an input. */
  node?: Node;
}

/** Returns the inputs that a graph describes, and then any others that it reads. */
export function inputsOf(graph: Graph, read: readonly string[]): Input[] {
  const described = graph.variables
    .filter(({ name }) => name.startsWith(INPUT))
    .map((one) => ({ ...one, name: one.name.slice(INPUT.length) }));
  const all: Input[] = [...described, ...read.map((name) => ({ name }))];
  return all.filter(({ name }, i) => name !== "" && all.findIndex((other) => other.name === name) === i);
}

/** Returns what a node can refer to: the results of the nodes that lead to it, the nearest first, and the inputs. */
export function referencesFor(graph: Graph, id: string, inputs: readonly Input[]): Reference[] {
  const results = [...upstreamOf(graph, id)].flatMap((upstream) => {
    const node = findNode(graph, upstream);
    const variable = node?.config?.output_variable;
    if (typeof variable === "string" && variable) return { path: variable, node };
    return node?.type === "start" ? [] : { path: `${upstream}.result`, node };
  });
  const fields = inputs.map(({ name }) =>
    /^[\p{L}\p{N}_]+$/u.test(name) ? INPUT + name : `input[${JSON.stringify(name)}]`,
  );
  return [...results, ...[...fields, "input"].map((path) => ({ path }))];
}

export const inTemplate = (path: string) => `{{${path}}}`;

/** In an expression, a name that could be read as arithmetic needs braces. */
export const inExpression = (path: string) => (/^\d|-/.test(path) ? `\${${path}}` : path);
