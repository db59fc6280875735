import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, exactData } from "../../api/client";
import { isObject, plainText } from "../../client/json";
import { useSession } from "../../shell/session";
import { Alert } from "../../ui/Alert";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { JsonField, NumberField, SwitchField, TextField, type Bound } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { SelectField } from "../../ui/Select";
import type { Execution } from "./execution";
import type { Graph } from "./graph";
import { inputsOf, type Input } from "./references";
import { t } from "./text";
import { inWorkflow, useVerdict, versionQuery, type Workflow } from "./workflow";

type Values = Record<string, unknown>;

interface RunDialogProps {
  workflow: Workflow;
  /** A graph that is yet to be published. `publish` tells of its own failure. */
  draft?: { graph: Graph; publish: () => Promise<boolean> };
  /** Kept by the caller, for the next run. */
  inputs: Values;
  onInputs: (inputs: Values) => void;
  onStarted: (execution: string) => void;
  onClose: () => void;
}

/** Executions use what is published, so a draft is published to be run. */
export function RunDialog({ draft: offered, ...props }: RunDialogProps) {
  const [{ id, published_version: live }] = useState(props.workflow);
  const [draft] = useState(offered);
  const [choice, choose] = useState(draft ? "draft" : "live");
  const published = useQuery({ ...versionQuery(id, live ?? 0), enabled: choice === "live" });
  const versions = [
    { value: "draft", label: t.draftOf((live ?? 0) + 1) },
    { value: "live", label: t.publishedAs(live ?? 0) },
  ];
  return (
    <Dialog
      title={t.runWorkflow}
      description={choice === "draft" ? t.publishesFirst : undefined}
      onClose={props.onClose}
    >
      {draft && live !== null && (
        <SelectField name="version" label={t.whichVersion} options={versions} value={choice} onChange={choose} />
      )}
      {draft && choice === "draft" ? (
        <RunForm {...props} {...draft} />
      ) : (
        <Loaded query={published}>{(graph) => <RunForm {...props} graph={graph} />}</Loaded>
      )}
    </Dialog>
  );
}

type RunFormProps = Omit<RunDialogProps, "draft"> & { graph: Graph; publish?: () => Promise<boolean> };

function RunForm({ workflow, graph, publish, inputs, onInputs, onStarted, onClose }: RunFormProps) {
  const { channel } = useSession();
  const verdict = useVerdict(graph);
  const [json, setJson] = useState(false);
  const fields = inputsOf(graph, verdict.data?.input_fields ?? []);
  const blanks = Object.fromEntries(
    fields.map(({ name, type }) => [name, type === "boolean" ? false : isText(type) ? "" : undefined]),
  );
  const values = { ...blanks, ...inputs };
  const problems = publish ? (verdict.data?.problems.length ?? 0) : 0;

  async function run() {
    if (!publish || (await publish())) {
      const body = { inputs: values, wait: false, channel };
      const call = api.POST("/workflows/{workflow_id}/actions/execute", {
        ...inWorkflow(workflow.id),
        body,
        parseAs: "text",
      });
      onStarted((await exactData<Execution>(call)).execution_id);
    }
    onClose();
  }

  return (
    <Loaded query={verdict}>
      {() => (
        <Form
          onSubmit={run}
          submit={publish ? t.publishAndRun : t.run}
          disabled={problems > 0}
          onCancel={onClose}
          actions={<Button onClick={() => setJson(!json)}>{json ? t.asForm : t.asJson}</Button>}
        >
          {problems > 0 && <Alert tone="warning">{t.fixFirst(problems)}</Alert>}
          {json ? (
            <JsonField<unknown>
              name="inputs"
              label={t.inputs}
              value={values}
              onChange={(all) => onInputs(isObject(all) ? all : {})}
            />
          ) : (
            fields.map((input, i) => (
              <InputField
                key={input.name}
                input={input}
                first={i === 0}
                value={values[input.name]}
                onChange={(value) => onInputs({ ...inputs, [input.name]: value })}
              />
            ))
          )}
          {!json && fields.length === 0 && <Alert tone="accent">{t.noInputs}</Alert>}
        </Form>
      )}
    </Loaded>
  );
}

const isText = (type = "") => type === "" || type === "string";

function InputField({
  input,
  first,
  ...bound
}: Pick<Bound<unknown>, "value" | "onChange"> & { input: Input; first: boolean }) {
  const field = {
    ...bound,
    name: `inputs.${input.name}`,
    label: input.name,
    hint: input.description || (!input.type && t.untyped),
  };
  if (isText(input.type)) return <TextField {...field} value={plainText(field.value)} rows={2} autoFocus={first} />;
  if (input.type === "number") return <NumberField {...(field as Bound<number, unknown>)} autoFocus={first} />;
  return input.type === "boolean" ? <SwitchField {...(field as Bound<boolean>)} /> : <JsonField {...field} rows={3} />;
}
