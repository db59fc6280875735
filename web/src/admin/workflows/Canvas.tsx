import {
  Background,
  Panel,
  ReactFlow,
  useReactFlow,
  type Connection,
  type NodeChangeset,
  type SelectionChange,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { useMemo, useState, type DragEvent, type ReactNode } from "react";
import { IconButton } from "../../ui/Button";
import styles from "./canvas.module.css";
import type { Draft } from "./draft";
import type { Execution } from "./execution";
import { summaryOf, wiring, type Wire } from "./flow";
import { branchesOf, changeNode, connect, remove, targetsFor, type Graph, type Position } from "./graph";
import { cornerOf } from "./layout";
import { NodeCard, type Card } from "./NodeCard";
import { nodeName } from "./nodeTypes";
import { useResources } from "./resources";
import { focusPanel } from "./SidePanel";
import { t } from "./text";
import { FIT, useKeptInView } from "./useKeptInView";
import type { Problem } from "./workflow";

/** The type of what is dragged from the palette. */
export const DRAGGED = "application/x-larkpal-node";

const NODE_TYPES = { card: NodeCard };
const DELETE_KEYS = ["Delete", "Backspace"];
const ORIGIN = { x: 0, y: 0 };

interface CanvasProps {
  graph: Graph;
  execution?: Execution;
  problems?: readonly Problem[];
  /** The ids of nodes and of edges. */
  selected: readonly string[];
  onSelect: (change: (selected: readonly string[]) => readonly string[]) => void;
  /** Without it, the graph can only be looked at. */
  edit?: Draft["edit"];
  onDrop?: (type: string, at: Position) => void;
  /** Buttons beside those that zoom. */
  tools?: ReactNode;
  children?: ReactNode;
}

/** Draws a graph. It needs a `ReactFlowProvider` around it. */
export function Canvas({
  graph,
  execution,
  problems = [],
  selected,
  onSelect,
  edit,
  onDrop,
  tools,
  children,
}: CanvasProps) {
  const flow = useReactFlow();
  const resources = Object.values(useResources()).flatMap((some) => some ?? []);
  const [sizes, setSizes] = useState(new Map<string, Card["measured"]>());
  // A drag reaches the graph only when it ends.
  const [dragged, setDragged] = useState(new Map<string, Position>());
  const branches = useMemo(() => new Map(graph.nodes.map((node) => [node.id, branchesOf(graph, node)])), [graph]);
  const wire = useMemo(() => wiring(graph), [graph]);
  useKeptInView(graph, selected.length === 1 ? selected[0] : undefined, execution, dragged.size > 0);

  const runs = new Map(execution?.node_executions.map((run) => [run.node_id, run]));
  const edges = wire(runs).map((edge) => (selected.includes(edge.id) ? { ...edge, selected: true } : edge));
  const nodes = graph.nodes.map((node): Card => {
    const { id } = node;
    const own = problems.filter(({ node_id }) => node_id === id);
    return {
      id,
      type: "card",
      ariaLabel: nodeName(node),
      position: dragged.get(id) ?? node.position ?? ORIGIN,
      measured: sizes.get(id),
      selected: selected.includes(id),
      data: {
        node,
        summary: summaryOf(node, resources),
        branches: branches.get(id) ?? [],
        problems: own,
        run: runs.get(id),
      },
    };
  });

  function select(changes: SelectionChange[]) {
    for (const change of changes)
      onSelect((ids) => ids.filter((id) => id !== change.id).concat(change.selected ? change.id : []));
  }

  function changeNodes(changes: NodeChangeset<Card>) {
    select(changes.getByType("select"));
    const measured = changes.getByType("dimensions");
    if (measured.length > 0)
      setSizes((held) => new Map([...held, ...measured.map(({ id, dimensions }) => [id, dimensions] as const)]));
    const moves = changes.getByType("position");
    if (moves.length === 0) return;
    const places = moves.map(
      ({ id, position = ORIGIN }) => [id, { x: Math.round(position.x), y: Math.round(position.y) }] as const,
    );
    setDragged(new Map(moves[0]?.dragging ? places : []));
    if (!moves[0]?.dragging)
      edit?.((held) => places.reduce((all, [id, position]) => changeNode(all, id, { position }), held));
  }

  const outletOf = ({ source, sourceHandle }: Connection | Wire) => ({
    source,
    branch: branches.get(source)?.[Number(sourceHandle)] ?? "",
  });

  function drop(event: DragEvent) {
    const type = event.dataTransfer.getData(DRAGGED);
    if (type) onDrop?.(type, cornerOf(flow.screenToFlowPosition({ x: event.clientX, y: event.clientY })));
  }

  return (
    <div
      className={styles.canvas}
      onKeyUp={({ key, target }) => key === "Enter" && (target as Element).matches(".react-flow__node") && focusPanel()}
    >
      <ReactFlow<Card, Wire>
        aria-label={t.graph}
        ariaLabelConfig={t.canvasHelp}
        nodeTypes={NODE_TYPES}
        nodes={nodes}
        edges={edges}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        connectionRadius={36}
        nodesDraggable={Boolean(edit)}
        nodesConnectable={Boolean(edit)}
        edgesFocusable={Boolean(edit)}
        deleteKeyCode={edit ? DELETE_KEYS : null}
        onNodesChange={changeNodes}
        onEdgesChange={(changes) => select(changes.getByType("select"))}
        isValidConnection={(wanted) => targetsFor(graph, outletOf(wanted)).some(({ id }) => id === wanted.target)}
        onConnect={(made) => edit?.((held) => connect(held, outletOf(made), made.target))}
        onDelete={(gone) => {
          const ids = gone.nodes.map(({ id }) => id);
          edit?.((held) =>
            remove(
              held,
              ids,
              gone.edges.flatMap(({ data }) => data?.edge ?? []),
            ),
          );
          onSelect(() => []);
        }}
        onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED) && event.preventDefault()}
        onDrop={drop}
      >
        <Background gap={18} size={2} />
        <Panel position="bottom-left" className={`${styles.tools} nokey`}>
          <IconButton label={t.zoomOut} onClick={() => void flow.zoomOut()}>
            <ZoomOut />
          </IconButton>
          <IconButton label={t.zoomIn} onClick={() => void flow.zoomIn()}>
            <ZoomIn />
          </IconButton>
          <IconButton label={t.fit} onClick={() => void flow.fitView(FIT)}>
            <Maximize />
          </IconButton>
          {tools}
        </Panel>
        {children}
      </ReactFlow>
    </div>
  );
}
