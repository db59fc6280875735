import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { Loaded } from "../../ui/Loaded";
import { Detail } from "../shared/Detail";
import { Editor } from "./Editor";
import { ExecutionPage, Executions } from "./Executions";
import { PARENT } from "./Frame";
import { nodeTypesQuery } from "./nodeTypes";
import { loadWorkflow } from "./workflow";

export default function WorkflowPage({ id, tab, execution }: { id: string; tab?: string; execution?: string }) {
  const types = useQuery(nodeTypesQuery);
  return (
    <Detail id={id} parent={PARENT} load={() => loadWorkflow(id)}>
      {(workflow) => (
        <ReactFlowProvider key={`${tab ?? ""} ${execution ?? ""}`}>
          {execution ? (
            <ExecutionPage workflow={workflow} id={execution} />
          ) : tab === "executions" ? (
            <Executions workflow={workflow} />
          ) : (
            <Loaded query={types}>{(all) => <Editor workflow={workflow} types={all} />}</Loaded>
          )}
        </ReactFlowProvider>
      )}
    </Detail>
  );
}
