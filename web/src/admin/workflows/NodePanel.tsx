import { Copy, Trash2 } from "lucide-react";
import { Alert } from "../../ui/Alert";
import { ErrorsContext } from "../../ui/Form";
import { Menu, MenuItem } from "../../ui/Menu";
import { Tabs } from "../../ui/Tabs";
import { ConfigFields } from "./ConfigFields";
import styles from "./editor.module.css";
import type { Execution } from "./execution";
import { Approvals, RunDetails } from "./ExecutionPanel";
import { changeNode, remove } from "./graph";
import { InputsField } from "./InputsField";
import { NextSteps, type NextStepsProps } from "./NextSteps";
import { nodeName } from "./nodeTypes";
import { byField, describeProblem, toneOf } from "./problems";
import { inputsOf, referencesFor } from "./references";
import { SidePanel } from "./SidePanel";
import { RunMark, TypeIcon } from "./Status";
import { ReferencesContext } from "./TemplateField";
import { t } from "./text";
import { configPath, type Problem } from "./workflow";

/** The paths within a config that a form has a field for. The problems of others are listed above it. */
const HAS_FIELD = /^(?!(conditions|inputs|outputs)$)(\w+|(inputs|outputs)\.\w+|conditions\[\d+\]\.\w+)$/;

interface NodePanelProps extends NextStepsProps {
  /** This node's. */
  problems: readonly Problem[];
  /** The inputs that the graph reads. */
  read: readonly string[];
  execution: Execution | undefined;
  onDuplicate: () => void;
}

export function NodePanel({ problems, read, execution, onDuplicate, ...props }: NodePanelProps) {
  const { graph, node, types, edit, onSelect } = props;
  const type = types.find((one) => one.type === node.type);
  const run = execution?.node_executions.find(({ node_id }) => node_id === node.id);
  const errors = byField(problems);
  const general = problems.filter((problem) => !HAS_FIELD.test(configPath(problem)));

  const head = (
    <>
      <TypeIcon type={node.type} />
      <input
        aria-label={t.nodeName}
        placeholder={node.id}
        maxLength={200}
        value={node.name ?? ""}
        onChange={({ target }) =>
          edit((held) => changeNode(held, node.id, { name: target.value || undefined }), `${node.id} name`)
        }
      />
      {run && <RunMark run={run} />}
      <Menu>
        <MenuItem icon={Copy} disabled={node.type === "start"} onClick={onDuplicate}>
          {t.duplicate}
        </MenuItem>
        <MenuItem icon={Trash2} danger onClick={() => edit((held) => remove(held, [node.id]))}>
          {t.delete}
        </MenuItem>
      </Menu>
    </>
  );
  const settings = (
    <ReferencesContext value={referencesFor(graph, node.id, inputsOf(graph, read))}>
      <p>
        <code>{node.id}</code> {t.typeHints[node.type] ?? type?.description}
      </p>
      {general.length > 0 && <Alert tone={toneOf(general)}>{general.map(describeProblem).join("\n")}</Alert>}
      {node.type === "start" && <InputsField {...{ graph, read, edit }} />}
      <ErrorsContext value={errors}>
        <ConfigFields
          node={node}
          schema={type?.config_schema ?? {}}
          edit={edit}
          faulty={(field) => errors.has(field)}
        />
      </ErrorsContext>
      <NextSteps {...props} />
    </ReferencesContext>
  );
  const lastRun = run ? <RunDetails run={run} /> : <p>{t.notRun}</p>;

  return (
    <SidePanel label={nodeName(node)} head={head} onClose={() => onSelect(undefined)}>
      {execution && <Approvals execution={execution} node={node.id} />}
      <div className={styles.nodeTabs}>
        <Tabs
          tabs={[
            { value: "settings", label: t.settings, content: settings },
            { value: "run", label: t.lastRun, content: lastRun },
          ]}
        />
      </div>
    </SidePanel>
  );
}
