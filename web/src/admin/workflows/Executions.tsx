import { useQuery, useQueryClient } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useState } from "react";
import { api, data } from "../../api/client";
import { useFrames } from "../../shell/session";
import { LinkButton } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { formatDuration, formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { PagedList } from "../../ui/PagedList";
import { Select } from "../../ui/Select";
import { Name, Table } from "../../ui/Table";
import { Canvas } from "./Canvas";
import styles from "./editor.module.css";
import type { Execution, ExecutionFrame } from "./execution";
import { Approvals, ExecutionPanel, RunDetails } from "./ExecutionPanel";
import { Frame } from "./Frame";
import { findNode, type Graph } from "./graph";
import { nodeName } from "./nodeTypes";
import { SidePanel } from "./SidePanel";
import { RunMark, StatusBadge, TypeIcon } from "./Status";
import { t } from "./text";
import { useExecution } from "./useExecution";
import { executionsPath, versionQuery, WORKFLOWS_PATH, type Workflow } from "./workflow";

const FILTERS = [
  { value: "all" as const, label: t.anyStatus },
  ...(["running", "waiting", "completed", "failed", "cancelled"] as const).map((value) => ({
    value,
    label: t.statuses[value],
  })),
];

export function Executions({ workflow }: { workflow: Workflow }) {
  const queries = useQueryClient();
  const [filter, setFilter] = useState<Execution["status"] | "all">("all");
  const queryKey = ["workflow-executions", workflow.id];
  const refresh = () => void queries.invalidateQueries({ queryKey });
  useFrames(
    "workflow.",
    (frame) =>
      !frame.type.includes(".node_") && (frame as ExecutionFrame).data.workflow_id === workflow.id && refresh(),
    refresh,
  );

  function load(page: number) {
    const params = {
      path: { workflow_id: workflow.id },
      query: { page, status: filter === "all" ? undefined : filter },
    };
    return data(api.GET("/workflows/{workflow_id}/executions", { params }));
  }

  const none = (
    <Empty icon={History} title={t.noExecutions} hint={t.noExecutionsHint}>
      <LinkButton href={`${WORKFLOWS_PATH}/${workflow.id}`}>{t.openEditor}</LinkButton>
    </Empty>
  );
  return (
    <Frame workflow={workflow} tab="executions">
      <div className={styles.history}>
        <PagedList
          queryKey={[...queryKey, filter]}
          load={load}
          filters={<Select label={t.status} options={FILTERS} value={filter} onChange={setFilter} />}
          empty={filter === "all" ? none : <Empty icon={History} title={t.noMatches} />}
        >
          {(items) => (
            <Table
              items={items.map((item) => ({ ...item, id: item.execution_id }))}
              columns={[
                {
                  title: t.started,
                  cell: ({ id, created_at }) => (
                    <Name title={formatTime(created_at)} hint={id} href={`${executionsPath(workflow.id)}/${id}`} />
                  ),
                },
                { title: t.status, cell: ({ status }) => <StatusBadge status={status} /> },
                { title: t.whichVersion, cell: ({ version }) => `v${version}` },
                {
                  title: t.duration,
                  cell: ({ duration_ms }) => (duration_ms === null ? "–" : formatDuration(duration_ms)),
                },
              ]}
            />
          )}
        </PagedList>
      </div>
    </Frame>
  );
}

/** One execution, on the graph of its version. */
export function ExecutionPage({ workflow, id }: { workflow: Workflow; id: string }) {
  const { query, execution } = useExecution(workflow.id, id);
  const version = useQuery({ ...versionQuery(workflow.id, execution?.version ?? 0), enabled: Boolean(execution) });
  return (
    <Frame workflow={workflow} tab="executions">
      <Loaded query={query}>
        {(stored) => (
          <Loaded query={version}>{(graph) => <Replay execution={execution ?? stored} graph={graph} />}</Loaded>
        )}
      </Loaded>
    </Frame>
  );
}

function Replay({ execution, graph }: { execution: Execution; graph: Graph }) {
  const [selected, setSelected] = useState<readonly string[]>([]);
  const node = findNode(graph, selected[0]);
  const run = execution.node_executions.find(({ node_id }) => node_id === node?.id);
  const head = node && (
    <>
      <TypeIcon type={node.type} />
      <h2>{nodeName(node)}</h2>
      {run && <RunMark run={run} />}
    </>
  );
  return (
    <div className={styles.workspace}>
      <Canvas {...{ graph, execution, selected }} onSelect={setSelected} />
      {node ? (
        <SidePanel label={nodeName(node)} head={head} onClose={() => setSelected([])}>
          <Approvals execution={execution} node={node.id} />
          {run ? <RunDetails run={run} /> : <p>{t.notReached}</p>}
        </SidePanel>
      ) : (
        <ExecutionPanel execution={execution} graph={graph} />
      )}
    </div>
  );
}
