import type { Schemas } from "../../api/client";

// The editor holds a graph as the API has it, and changes only what the user touches.
export type Node = Schemas["WorkflowNode"];
export type Edge = Schemas["WorkflowEdge"];
export type Position = Schemas["WorkflowPosition"];
export type Graph = Required<Schemas["WorkflowGraph"]>;

export interface Condition {
  expression?: string;
  output?: string;
}

/** Where an edge begins. The branch is "" for a node that has none. */
export interface Outlet {
  source: string;
  branch: string;
}

const APPROVAL_BRANCHES = ["approved", "rejected"];

export const complete = (graph: Schemas["WorkflowGraph"] = {}): Graph => ({
  nodes: [],
  edges: [],
  variables: [],
  ...graph,
});

export const findNode = (graph: Graph, id: string | undefined) => graph.nodes.find((node) => node.id === id);

export const conditionsOf = (node: Node) => (node.config?.conditions ?? []) as Condition[];

export const isBranching = (node: Node) => node.type === "condition" || node.type === "approval";

export const branchOf = (source: Node | undefined, edge: Edge) =>
  edge.source_handle || (source?.type === "approval" ? "approved" : "");

export const edgesFrom = (graph: Graph, node: Node, branch: string) =>
  graph.edges.filter((edge) => edge.source === node.id && branchOf(node, edge) === branch);

/** Returns a node's branches, with any that only its edges name, so that each edge has a place to be drawn from. */
export function branchesOf(graph: Graph, node: Node): string[] {
  if (!isBranching(node)) return node.type === "end" ? [] : [""];
  const declared =
    node.type === "approval" ? APPROVAL_BRANCHES : conditionsOf(node).flatMap(({ output }) => output || []);
  const used = graph.edges.filter((edge) => edge.source === node.id).map((edge) => branchOf(node, edge));
  return [...new Set([...declared, ...used])];
}

/** Returns the ids of the nodes that lead to one, the nearest first. */
export function upstreamOf(graph: Graph, id: string): Set<string> {
  const found = new Set([id]);
  for (const reached of found) for (const edge of graph.edges) if (edge.target === reached) found.add(edge.source);
  found.delete(id);
  return found;
}

/** Returns the nodes that a new edge may lead to: none that it would repeat, or close a cycle with. */
export function targetsFor(graph: Graph, { source, branch }: Outlet): Node[] {
  const from = findNode(graph, source);
  const barred = upstreamOf(graph, source).add(source);
  for (const { target } of from ? edgesFrom(graph, from, branch) : []) barred.add(target);
  return graph.nodes.filter((node) => node.type !== "start" && !barred.has(node.id));
}

export function connect(graph: Graph, { source, branch }: Outlet, target: string): Graph {
  return { ...graph, edges: [...graph.edges, { source, target, ...(branch && { source_handle: branch }) }] };
}

export function remove(graph: Graph, ids: readonly string[], edges: readonly Edge[] = []): Graph {
  return {
    ...graph,
    nodes: graph.nodes.filter((node) => !ids.includes(node.id)),
    edges: graph.edges.filter(
      (edge) => !edges.includes(edge) && !ids.includes(edge.source) && !ids.includes(edge.target),
    ),
  };
}

/** Returns the first of stem_1, stem_2… that is not taken. */
export function freeName(stem: string, taken: readonly unknown[]): string {
  for (let n = 1; ; n++) if (!taken.includes(`${stem}_${n}`)) return `${stem}_${n}`;
}

/** Returns an id that is no node's or variable's, and that no reference to a deleted node would come to mean. */
export function freeId(graph: Graph, type: string): string {
  if (type === "start" && !findNode(graph, type)) return type;
  return freeName(type, JSON.stringify(graph.nodes).match(/\w+/g) ?? []);
}

export function changeNode(graph: Graph, id: string, change: Partial<Node>): Graph {
  return { ...graph, nodes: graph.nodes.map((node) => (node.id === id ? { ...node, ...change } : node)) };
}

/** Sets a field of a node's config. Undefined removes it. */
export function configure(graph: Graph, id: string, field: string, value: unknown): Graph {
  return changeNode(graph, id, { config: { ...findNode(graph, id)?.config, [field]: value } });
}

/** Replaces one of a node's conditions, or removes it. Its edges follow, unless another condition has that branch too. */
export function changeCondition(graph: Graph, node: Node, index: number, next: Condition | null): Graph {
  const old = conditionsOf(node)[index]?.output;
  const conditions = next ? conditionsOf(node).with(index, next) : conditionsOf(node).toSpliced(index, 1);
  const moved = !old || conditions.some(({ output }) => output === old) ? [] : edgesFrom(graph, node, old);
  const edges = graph.edges.flatMap((edge) =>
    !moved.includes(edge) ? edge : next ? { ...edge, source_handle: next.output } : [],
  );
  return configure({ ...graph, edges }, node.id, "conditions", conditions);
}
