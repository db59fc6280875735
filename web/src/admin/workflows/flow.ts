import type { Edge as FlowEdge } from "@xyflow/react";
import type { NodeRun } from "./execution";
import { branchesOf, branchOf, type Edge, type Graph, type Node } from "./graph";
import { nodeName, typeName } from "./nodeTypes";
import type { Resource } from "./resources";
import { t } from "./text";

export type Wire = FlowEdge<{ edge: Edge }>;

/** Returns the second line of a node's card: what it uses, or else its type. */
export function summaryOf(node: Node, resources: readonly Resource[]): string {
  const { model_id, tool_id, agent_id, knowledge_ids } = node.config ?? {};
  const ids = [model_id, tool_id, agent_id, knowledge_ids].flat();
  const used = resources.filter(({ value }) => ids.includes(value)).map(({ label }) => label);
  return used.join(", ") || (node.name === typeName(node.type) ? node.id : typeName(node.type));
}

/** Returns a function that gives a graph's edges as React Flow draws them, with the ones that an execution took lit. */
export function wiring(graph: Graph): (runs: ReadonlyMap<string, NodeRun>) => Wire[] {
  const nodes = new Map(graph.nodes.map((node) => [node.id, { node, branches: branchesOf(graph, node) }]));
  const wires = graph.edges.flatMap((edge, i) => {
    const { source, target } = edge;
    const [from, to] = [nodes.get(source), nodes.get(target)];
    if (!from || !to) return [];
    const branch = branchOf(from.node, edge);
    const sourceHandle = String(from.branches.indexOf(branch));
    const ariaLabel = t.edgeBetween(nodeName(from.node), nodeName(to.node));
    return {
      branch,
      wire: { id: `${i} ${source} ${target}`, source, target, sourceHandle, ariaLabel, data: { edge } },
    };
  });
  return (runs) =>
    wires.map(({ branch, wire }) => {
      const [from, to] = [runs.get(wire.source), runs.get(wire.target)];
      if (from?.status !== "completed" || (from.handle ?? "") !== branch)
        return to ? { ...wire, className: "untaken" } : wire;
      return { ...wire, className: "taken", animated: to?.status === "running" };
    });
}
