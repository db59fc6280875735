import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { api, data, exactData, type Schemas } from "../../api/client";
import { complete, type Graph } from "./graph";
import { positioned } from "./layout";

export type Workflow = Schemas["Workflow"];
export type Problem = Schemas["GraphProblem"];

export const WORKFLOWS_PATH = "/admin/workflows";

const PAUSE_MS = 300;

export const executionsPath = (workflow: string) => `${WORKFLOWS_PATH}/${workflow}/executions`;

export const inWorkflow = (workflow_id: string) => ({ params: { path: { workflow_id } } });

export const loadWorkflow = (id: string) =>
  exactData<Workflow>(api.GET("/workflows/{workflow_id}", { ...inWorkflow(id), parseAs: "text" }));

export const saveGraph = (id: string, graph: Graph) =>
  exactData<Workflow>(api.PATCH("/workflows/{workflow_id}", { ...inWorkflow(id), body: { graph }, parseAs: "text" }));

export const versionQuery = (workflow_id: string, version: number) =>
  queryOptions({
    queryKey: ["workflow-version", workflow_id, version],
    async queryFn() {
      const path = { workflow_id, version: String(version) };
      const { graph } = await data(api.GET("/workflows/{workflow_id}/versions/{version}", { params: { path } }));
      return positioned(complete(graph));
    },
    staleTime: "static",
  });

/** Has the server check a graph whenever the typing pauses. Moving a node asks nothing. */
export function useVerdict(graph: Graph) {
  const meaning = useMemo(
    () => JSON.stringify({ ...graph, nodes: graph.nodes.map((node) => ({ ...node, position: undefined })) }),
    [graph],
  );
  const [asked, setAsked] = useState(meaning);
  useEffect(() => {
    const timer = setTimeout(() => setAsked(meaning), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [meaning]);
  return useQuery({
    queryKey: ["workflow-verdict", asked],
    queryFn: () => data(api.POST("/workflows/actions/validate", { body: { graph: JSON.parse(asked) as Graph } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}

/** Returns the path within its node's config that a problem blames, or "". */
export const configPath = ({ field }: Problem) => /\]\.config\.(.+)/s.exec(field)?.[1] ?? "";
