import { Panel, useReactFlow, useReactFlowStoreApi } from "@xyflow/react";
import { Network, Redo2, Undo2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { explain } from "../../text";
import { Alert } from "../../ui/Alert";
import { Button, IconButton } from "../../ui/Button";
import { useStore } from "../../ui/useStore";
import { useModelOptions } from "../shared/choices";
import { Canvas } from "./Canvas";
import { Checklist } from "./Checklist";
import styles from "./editor.module.css";
import { EditorActions } from "./EditorActions";
import { ExecutionPanel } from "./ExecutionPanel";
import { Frame } from "./Frame";
import { branchesOf, connect, edgesFrom, findNode, freeId, type Node, type Outlet, type Position } from "./graph";
import { arrange, cornerOf, freePlace, placeAfter } from "./layout";
import { NodePanel } from "./NodePanel";
import { firstConfig, typeName, type NodeType } from "./nodeTypes";
import { Palette } from "./Palette";
import { t } from "./text";
import { useDraft } from "./useDraft";
import { FIT } from "./useKeptInView";
import { useWatched } from "./useWatched";
import { executionsPath, useVerdict, type Workflow } from "./workflow";

export function Editor({ workflow, types }: { workflow: Workflow; types: readonly NodeType[] }) {
  const draft = useDraft(workflow);
  const { edit } = draft;
  const { graph, dirty, past, future, revision, restored } = useStore(draft);
  const verdict = useVerdict(graph);
  const { problems = [], input_fields: read = [] } = verdict.data ?? {};
  const [execution, watch] = useWatched(workflow.id);
  const [selected, setSelected] = useState<readonly string[]>([]);
  const flow = useReactFlow();
  const { viewportStore } = useReactFlowStoreApi();
  const models = useModelOptions("chat");

  const node = selected.length === 1 ? findNode(graph, selected[0]) : undefined;
  const select = (id: string | undefined) => setSelected(id ? [id] : []);
  const behind = dirty && draft.isBehind(workflow.graph);

  function insert(like: Omit<Node, "id">, position: Position, after?: Outlet) {
    const id = freeId(graph, like.type);
    const added = { ...graph, nodes: [...graph.nodes, { ...like, id, position }] };
    edit(() => (after ? connect(added, after, id) : added));
    select(id);
  }

  function fresh(type: string) {
    const others = graph.nodes.filter((other) => other.type === type).length;
    return {
      type,
      name: typeName(type) + (others > 0 ? ` ${others + 1}` : ""),
      config: firstConfig(type, models[0]?.value),
    };
  }

  const addAfter = (type: string, after: Outlet) => insert(fresh(type), placeAfter(graph, after), after);

  /** A new node follows the chosen one, on its first free branch. */
  function add(type: string) {
    const last = node ?? (graph.nodes.length === 1 ? graph.nodes[0] : undefined);
    const branches = last && type !== "start" ? branchesOf(graph, last) : [];
    const branch = (last && branches.find((one) => edgesFrom(graph, last, one).length === 0)) ?? branches[0];
    if (last && branch !== undefined) return addAfter(type, { source: last.id, branch });
    const {
      width,
      height,
      transform: [x, y, zoom],
    } = viewportStore.getState();
    insert(fresh(type), freePlace(graph, cornerOf({ x: (width / 2 - x) / zoom, y: (height / 2 - y) / zoom })));
  }

  function tidy() {
    edit(arrange);
    void flow.fitView(FIT);
  }

  function show(started: string) {
    watch(started);
    select(undefined);
  }

  const tools = (
    <>
      <IconButton label={t.tidy} onClick={tidy}>
        <Network />
      </IconButton>
      <IconButton label={t.undo} disabled={past.length === 0} onClick={() => draft.undo()}>
        <Undo2 />
      </IconButton>
      <IconButton label={t.redo} disabled={future.length === 0} onClick={() => draft.redo()}>
        <Redo2 />
      </IconButton>
    </>
  );
  const discard = (
    <Button variant="link" onClick={() => draft.discard(workflow.graph)}>
      {t.discard}
    </Button>
  );

  return (
    <Frame
      workflow={workflow}
      tab="editor"
      onDeleted={() => draft.discard(workflow.graph)}
      actions={<EditorActions {...{ workflow, draft }} onFault={select} onStarted={show} />}
    >
      <div className={styles.notices}>
        {(behind || restored) && (
          <Alert tone="warning" action={discard}>
            {behind ? t.changedElsewhere : t.restored}
          </Alert>
        )}
        {verdict.error && <Alert tone="danger">{explain(verdict.error)}</Alert>}
      </div>
      <div className={styles.workspace}>
        <div className={styles.stage}>
          <Palette
            types={types.filter(({ type }) => type !== "start" || !graph.nodes.some((one) => one.type === type))}
            onAdd={add}
          />
          <Canvas
            {...{ graph, execution, problems, selected, edit, tools }}
            onSelect={setSelected}
            onDrop={(type, at) => insert(fresh(type), at)}
          >
            <Panel position="top-right" className={`${styles.checklist} nokey`}>
              {verdict.data && <Checklist graph={graph} problems={problems} onSelect={select} />}
            </Panel>
            {graph.nodes.length < 2 && <p className={styles.firstStep}>{t.firstStep}</p>}
          </Canvas>
        </div>
        {node ? (
          <NodePanel
            key={`${node.id} ${revision}`}
            {...{ graph, node, types, edit, read, execution }}
            problems={problems.filter(({ node_id }) => node_id === node.id)}
            onAdd={addAfter}
            onSelect={select}
            onDuplicate={() => insert(node, freePlace(graph, node.position ?? { x: 0, y: 0 }))}
          />
        ) : (
          execution && (
            <ExecutionPanel
              key={execution.execution_id}
              execution={execution}
              graph={graph}
              onClose={() => watch(null)}
            >
              {(dirty || execution.version !== workflow.version) && (
                <Alert tone="accent">
                  <Link href={`${executionsPath(workflow.id)}/${execution.execution_id}`}>
                    {t.otherGraph(execution.version)}
                  </Link>
                </Alert>
              )}
            </ExecutionPanel>
          )
        )}
      </div>
    </Frame>
  );
}
