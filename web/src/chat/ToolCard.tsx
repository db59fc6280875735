import { CircleCheck, CircleX } from "lucide-react";
import { memo } from "react";
import type { ToolCall } from "../client/run";
import { Spinner } from "../ui/Spinner";
import { argumentsText } from "./argumentsText";
import styles from "./Exchange.module.css";
import { Fold } from "./Fold";
import { t } from "./text";

const PREVIEW_LENGTH = 120;

export const ToolCard = memo(function ToolCard({ call }: { call: ToolCall }) {
  const state = call.status !== "end" ? call.status : call.failed ? "failed" : "done";
  const input = argumentsText(call.input);
  const seconds = (call.elapsedMs / 1000).toFixed(call.status === "end" ? 1 : 0);
  const progress = state === "progress" ? call.progress : undefined;
  const summary = (
    <>
      {state === "done" ? <CircleCheck /> : state === "failed" ? <CircleX /> : <Spinner label={t.tool[state]} />}
      <strong>{call.name}</strong>
      <code>{progress?.message || input.slice(0, PREVIEW_LENGTH)}</code>
      <span>
        {t.tool[state]}
        {state !== "start" && ` · ${t.seconds(seconds)}`}
      </span>
    </>
  );

  return (
    <section className={styles.tool} data-tool={state}>
      <Fold summary={summary}>
        <dl>
          <dt>{t.tool.input}</dt>
          <dd>
            <pre tabIndex={0}>{input}</pre>
          </dd>
          {call.output && (
            <>
              <dt>{t.tool.output}</dt>
              <dd>
                <pre tabIndex={0}>{call.output}</pre>
              </dd>
            </>
          )}
        </dl>
      </Fold>
      {progress?.total ? <progress value={progress.done} max={progress.total} aria-label={call.name} /> : null}
    </section>
  );
});
