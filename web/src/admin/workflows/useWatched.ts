import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../../api/client";
import { useFrames } from "../../shell/session";
import { isActive, type ExecutionFrame } from "./execution";
import { useExecution } from "./useExecution";

/**
 * Picks the execution that the editor shows: one that is under way as the page opens, or the last to begin since,
 * anywhere. It stays with one until that has ended.
 */
export function useWatched(workflow_id: string) {
  // Undefined until there has been one, and null once it is dismissed.
  const [id, watch] = useState<string | null>();
  const recent = useQuery({
    queryKey: ["workflow-recent", workflow_id],
    queryFn: () => data(api.GET("/workflows/{workflow_id}/executions", { params: { path: { workflow_id } } })),
    gcTime: 0,
  });
  const underWay = recent.data?.items.find(({ status }) => isActive(status));
  if (id === undefined && underWay) watch(underWay.execution_id);

  const { execution } = useExecution(workflow_id, id ?? undefined);
  useFrames(
    "workflow.execution_start",
    (frame) => {
      const begun = (frame as ExecutionFrame).data;
      if (begun.workflow_id === workflow_id && !isActive(execution?.status)) watch(begun.execution_id);
    },
    () => void recent.refetch(),
  );
  return [execution, watch] as const;
}
