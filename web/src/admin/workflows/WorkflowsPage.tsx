import { Workflow as WorkflowIcon } from "lucide-react";
import { lazy, useState } from "react";
import { useRoute } from "wouter";
import { api, data } from "../../api/client";
import { Badge } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Card, Cards } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { VersionBadge } from "./Status";
import { t } from "./text";
import { useShelf } from "./useShelf";
import { WORKFLOWS_PATH } from "./workflow";
import { NewWorkflow, WorkflowMenu } from "./WorkflowMenu";

// The list does not wait for React Flow.
const WorkflowPage = lazy(() => import("./WorkflowPage"));

export default function WorkflowsPage() {
  const [, at] = useRoute<{ id: string; tab?: string; execution?: string }>(`${WORKFLOWS_PATH}/:id/:tab?/:execution?`);
  return at ? <WorkflowPage key={at.id} id={at.id} tab={at.tab} execution={at.execution} /> : <WorkflowList />;
}

function WorkflowList() {
  const shelf = useShelf();
  const [creating, setCreating] = useState(false);
  const create = <AddButton label={t.newWorkflow} onClick={() => setCreating(true)} />;
  return (
    <Page title={t.workflows} description={t.about} actions={create}>
      <PagedList
        queryKey={["workflows"]}
        load={(page, name_like) => data(api.GET("/workflows", { params: { query: { page, name_like } } }))}
        search={t.searchWorkflows}
        empty={
          <Empty icon={WorkflowIcon} title={t.noWorkflows} hint={t.noWorkflowsHint}>
            {create}
          </Empty>
        }
      >
        {(workflows) => (
          <Cards>
            {workflows.map((workflow) => {
              const { id, name, description, graph, status, published_version } = workflow;
              return (
                <Card
                  key={id}
                  icon={WorkflowIcon}
                  title={name}
                  hint={description}
                  href={`${WORKFLOWS_PATH}/${id}`}
                  actions={<WorkflowMenu workflow={workflow} />}
                >
                  {status !== "published" && published_version !== null && (
                    <Badge tone="good">{t.publishedAs(published_version)}</Badge>
                  )}
                  <VersionBadge workflow={workflow} />
                  {shelf.get(id) && <Badge tone="warning">{t.unsaved}</Badge>}
                  {t.nodeCount(graph?.nodes?.length ?? 0)}
                </Card>
              );
            })}
          </Cards>
        )}
      </PagedList>
      {creating && <NewWorkflow onClose={() => setCreating(false)} />}
    </Page>
  );
}
