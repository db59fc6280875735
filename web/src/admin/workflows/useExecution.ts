import { skipToken, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, exactData } from "../../api/client";
import { useFrames, useSession } from "../../shell/session";
import { useField } from "../../ui/useStore";
import { apply, isActive, type Execution, type ExecutionFrame } from "./execution";

/** Follows an execution, wherever and whenever it began. */
export function useExecution(workflow_id: string, id: string | undefined) {
  const { link } = useSession();
  const queries = useQueryClient();
  const queryKey = ["workflow-execution", id];
  const load = (execution_id: string) => {
    const params = { path: { workflow_id, execution_id } };
    return exactData<Execution>(
      api.GET("/workflows/{workflow_id}/executions/{execution_id}", { params, parseAs: "text" }),
    );
  };
  const query = useQuery({ queryKey, queryFn: id ? () => load(id) : skipToken, gcTime: 0 });
  const stored = query.data;
  const [live, setLive] = useState<Execution>();

  // A first load that is under way may have been answered before the end, and would not be started over by itself.
  const reload = () => void queries.cancelQueries({ queryKey }).then(() => queries.invalidateQueries({ queryKey }));
  useFrames(
    "workflow.",
    (received) => {
      const frame = received as ExecutionFrame;
      if (frame.data.execution_id !== id) return;
      if (stored) setLive((held) => apply(held?.execution_id === id ? held : stored, frame));
      if (frame.type === "workflow.execution_end") reload();
    },
    reload,
  );

  // What is stored lags behind the stream, so the frames need a snapshot to build on. Subscribing gets one.
  const conversation_id = stored && isActive(stored.status) ? stored.conversation_id : undefined;
  const open = useField(link, "status") === "open";
  useEffect(() => {
    if (open && conversation_id) link.connection.send({ type: "chat.subscribe", data: { conversation_id } });
  }, [link, open, conversation_id]);

  return { query, execution: conversation_id && live?.execution_id === id ? live : stored };
}
