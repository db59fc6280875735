import type { ReactNode } from "react";
import { Link } from "wouter";
import { Page } from "../../ui/Page";
import styles from "./editor.module.css";
import { VersionBadge } from "./Status";
import { t } from "./text";
import { executionsPath, WORKFLOWS_PATH, type Workflow } from "./workflow";
import { WorkflowMenu } from "./WorkflowMenu";

export const PARENT = { title: t.workflows, href: WORKFLOWS_PATH };

interface FrameProps {
  workflow: Workflow;
  tab: "editor" | "executions";
  actions?: ReactNode;
  onDeleted?: () => void;
  children: ReactNode;
}

/** What the pages of one workflow share. */
export function Frame({ workflow, tab, actions, onDeleted, children }: FrameProps) {
  const paths = { editor: `${WORKFLOWS_PATH}/${workflow.id}`, executions: executionsPath(workflow.id) };
  return (
    <Page
      width="full"
      title={workflow.name}
      parent={PARENT}
      badge={
        <span className={styles.wide}>
          <VersionBadge workflow={workflow} />
        </span>
      }
      actions={<WorkflowMenu workflow={workflow} onDeleted={onDeleted} />}
    >
      <div className={`${styles.bar} nokey`}>
        <nav>
          {(["editor", "executions"] as const).map((one) => (
            <Link key={one} href={paths[one]} aria-current={one === tab ? "page" : undefined}>
              {t[one]}
            </Link>
          ))}
        </nav>
        {actions}
      </div>
      {children}
    </Page>
  );
}
