import { navigate } from "wouter/use-browser-location";
import { api, data, exactData } from "../../api/client";
import { plainText } from "../../client/json";
import { Alert } from "../../ui/Alert";
import { Badge } from "../../ui/Badge";
import { NumberField, SwitchField, TextField } from "../../ui/fields";
import { Columns, Page, Section } from "../../ui/Page";
import { Advanced, DraftForm } from "../shared/DraftForm";
import { ToAside } from "../shared/narrow";
import styles from "../shared/shared.module.css";
import { Trial } from "../shared/Trial";
import { useDraft } from "../shared/useDraft";
import { about, ToolMenu, TOOLS, type Tool } from "./parts";
import { t } from "./text";
import { BuiltinFields, HttpFields, McpFields, useSource } from "./TypeFields";
import { changesOf, specOf, STARTS, valuesOf, type ToolType } from "./values";

/** The form of a tool with its test beside it, or that of a new one. */
export function ToolEditor({ tool, type }: { tool?: Tool; type: ToolType }) {
  const draft = useDraft(tool?.id ?? `new tool ${type}`, valuesOf(tool ?? { name: "", type, ...STARTS[type] }));
  const { values, bind } = draft;
  const source = useSource(values);
  const hasSource = type === "builtin" || type === "mcp";

  function save() {
    if (!tool) return data(api.POST("/tools", { body: specOf(values, source) }));
    const body = changesOf(draft.before, values, source);
    return exactData<Tool>(api.PATCH("/tools/{tool_id}", { ...about(tool.id), body, parseAs: "text" }));
  }
  const parameters = <TextField {...bind("parameters")} label={t.parameters} hint={t.parametersHint} rows={12} code />;
  return (
    <Page
      title={tool ? tool.display_name || tool.name : t.newTool}
      parent={TOOLS}
      badge={<Badge>{t.types[type]}</Badge>}
      actions={tool && <ToolMenu tool={tool} />}
      width="narrow"
      aside={tool && <ToolTest tool={tool} />}
    >
      {tool && <ToAside label={t.test} />}
      {tool?.missing_secrets[0] && <Alert tone="warning">{t.missing(tool.missing_secrets.join(", "))}</Alert>}
      <DraftForm
        {...{ draft, save }}
        valuesOf={tool && valuesOf}
        submit={tool ? t.save : t.create}
        onSaved={({ id }) => tool ?? navigate(`${TOOLS.href}/${id}`, { replace: true })}
      >
        {type === "builtin" && <BuiltinFields draft={draft} />}
        {type === "mcp" && <McpFields draft={draft} />}
        <Columns>
          <TextField {...bind("name")} label={t.name} hint={t.nameHint} required />
          <TextField {...bind("display_name")} label={t.displayName} placeholder={t.optional} />
        </Columns>
        <TextField {...bind("description")} label={t.description} hint={t.descriptionHint} rows={3} />
        {type === "http" && <HttpFields draft={draft} />}
        {type === "code" && <TextField {...bind("config.code")} label={t.code} hint={t.codeHint} rows={10} code />}
        {!hasSource && parameters}
        <SwitchField {...bind("config.requires_approval")} label={t.approval} hint={t.approvalHint} />
        <Advanced>
          {hasSource && parameters}
          <Columns>
            <NumberField {...bind("config.timeout_ms")} label={t.timeout} placeholder={t.defaultTimeout} />
            <NumberField {...bind("config.retry_count")} label={t.retries} placeholder="0" />
          </Columns>
          <SwitchField {...bind("config.idempotent")} label={t.idempotent} hint={t.idempotentHint} />
        </Advanced>
      </DraftForm>
    </Page>
  );
}

function ToolTest({ tool }: { tool: Tool }) {
  async function call(args: unknown) {
    const answer = await exactData<{ duration_ms: number; output: unknown }>(
      api.POST("/tools/{tool_id}/actions/test", { ...about(tool.id), body: { arguments: args }, parseAs: "text" }),
    );
    return { ms: answer.duration_ms, text: plainText(answer.output) };
  }
  return (
    <div className={styles.pane}>
      <Section title={t.test} description={t.testHint}>
        <Trial schema={tool.parameters} call={call} />
      </Section>
    </div>
  );
}
