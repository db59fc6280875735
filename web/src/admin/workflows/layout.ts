import {
  branchesOf,
  branchOf,
  findNode,
  isBranching,
  type Graph,
  type Node,
  type Outlet,
  type Position,
} from "./graph";

// These follow the card in canvas.module.css. The gap below a card leaves room for its note.
const WIDTH = 224;
const HEAD = 60;
const BRANCH = 28;
const COLUMN = WIDTH + 64;
const GAP = 76;

const heightOf = (graph: Graph, node: Node) => HEAD + (isBranching(node) ? branchesOf(graph, node).length * BRANCH : 0);

/** How far above or below its source the target of a branch belongs. */
function spread(branches: readonly string[], branch: string): number {
  return (branches.indexOf(branch) - (branches.length - 1) / 2) * (HEAD + GAP);
}

const mean = (numbers: number[]) => numbers.reduce((sum, n) => sum + n, 0) / Math.max(numbers.length, 1);

/** Lays a graph out from left to right: each node in the column after its last source, and level with its sources. */
export function arrange(graph: Graph): Graph {
  const placed = new Map<string, Position & { node: Node; branches: string[] }>();
  let waiting = graph.nodes.map((node) => ({ node, edges: graph.edges.filter(({ target }) => target === node.id) }));
  for (let x = 0; waiting.length > 0; x += COLUMN) {
    const ready = waiting.filter(({ edges }) => edges.every(({ source }) => placed.has(source)));
    const column = (ready.length > 0 ? ready : waiting).map(({ node, edges }) => {
      const levels = edges.flatMap((edge) => {
        const from = placed.get(edge.source);
        return from ? from.y + spread(from.branches, branchOf(from.node, edge)) : [];
      });
      return { node, wanted: mean(levels), y: 0 };
    });
    let floor = -Infinity;
    for (const one of column.sort((a, b) => a.wanted - b.wanted)) {
      one.y = Math.max(one.wanted, floor);
      floor = one.y + heightOf(graph, one.node) + GAP;
    }
    const pushed = mean(column.map(({ y, wanted }) => y - wanted));
    for (const { node, y } of column)
      placed.set(node.id, { node, branches: branchesOf(graph, node), x, y: Math.round(y - pushed) });
    waiting = waiting.filter(({ node }) => !placed.has(node.id));
  }
  const nodes = graph.nodes.map((node) => {
    const { x = 0, y = 0 } = placed.get(node.id) ?? {};
    return { ...node, position: { x, y } };
  });
  return { ...graph, nodes };
}

/** Returns the graph with a position for each node. It keeps the given ones, unless some are missing or most cards would overlap. */
export function positioned(graph: Graph): Graph {
  const overlaps = (a: Position, b: Position) => Math.abs(a.x - b.x) < WIDTH && Math.abs(a.y - b.y) < HEAD;
  const positions = graph.nodes.flatMap(({ position }) => position ?? []);
  const crowded = positions.filter((a) => positions.some((b) => a !== b && overlaps(a, b)));
  return positions.length < graph.nodes.length || crowded.length > positions.length / 2 ? arrange(graph) : graph;
}

/** Returns the first free place at or below the wanted one. */
export function freePlace(graph: Graph, { x, y }: Position): Position {
  const column = graph.nodes
    .flatMap((node) => (node.position && Math.abs(node.position.x - x) < WIDTH ? { top: node.position.y, node } : []))
    .sort((a, b) => a.top - b.top);
  for (const { top, node } of column) {
    const bottom = top + heightOf(graph, node) + GAP;
    if (y + HEAD + GAP > top && y < bottom) y = bottom;
  }
  return { x: Math.round(x), y: Math.round(y) };
}

export function placeAfter(graph: Graph, { source, branch }: Outlet): Position {
  const from = findNode(graph, source);
  const { x = 0, y = 0 } = from?.position ?? {};
  return freePlace(graph, { x: x + COLUMN, y: y + (from ? spread(branchesOf(graph, from), branch) : 0) });
}

/** Turns the middle of a card into its position. */
export const cornerOf = ({ x, y }: Position): Position => ({
  x: Math.round(x - WIDTH / 2),
  y: Math.round(y - HEAD / 2),
});

export const middleOf = ({ x, y }: Position): Position => ({ x: x + WIDTH / 2, y: y + HEAD / 2 });
