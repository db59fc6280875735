import { Brain } from "lucide-react";
import { Fragment, memo, useMemo } from "react";
import type { Approval } from "../client/approval";
import type { Chat } from "../client/chat";
import { hasEnded, type Run } from "../client/run";
import { SourcesContext } from "../markdown/Citation";
import { Markdown } from "../markdown/Markdown";
import { describe } from "../text";
import { Alert } from "../ui/Alert";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { formatMoment } from "../ui/format";
import { ApprovalCard } from "./ApprovalCard";
import { Channel } from "./Channel";
import styles from "./Exchange.module.css";
import { Fold } from "./Fold";
import { Prompt } from "./Prompt";
import { CitedSources, sourcesOf } from "./Sources";
import { t } from "./text";
import { ToolCard } from "./ToolCard";

/** A prompt and its answer. */
export const Exchange = memo(function Exchange({ chat, run }: { chat: Chat; run: Run }) {
  const queued = run.status === "queued";
  return (
    <article ref={hasEnded(run) ? skipWhenOffScreen : undefined} className={styles.exchange} data-status={run.status}>
      <Prompt text={run.prompt} files={run.attachments} waiting={queued}>
        <Channel name={run.channel} />
        <time dateTime={run.createdAt}>{formatMoment(run.createdAt)}</time>
        {queued && (
          <>
            <span>{t.queued}</span>
            <Button variant="link" onClick={() => void chat.cancel(run)}>
              {t.cancel}
            </Button>
          </>
        )}
      </Prompt>
      {!queued && <Answer chat={chat} run={run} />}
    </article>
  );
});

/** Lets the browser skip an exchange that is out of sight, once it has measured it, so that scrolling never jumps. */
function skipWhenOffScreen(article: HTMLElement) {
  let frame = requestAnimationFrame(() => {
    frame = requestAnimationFrame(() => article.toggleAttribute("data-measured", true));
  });
  return () => cancelAnimationFrame(frame);
}

function Answer({ chat, run }: { chat: Chat; run: Run }) {
  const { content, thinking, toolCalls, approvals } = run;
  const running = !hasEnded(run);
  const sources = useMemo(() => sourcesOf(toolCalls), [toolCalls]);
  // An approval stands at its call, or if it has none, at the end.
  const callOf = ({ toolCallId }: Approval) => toolCalls.findLast(({ id }) => id === toolCallId);
  const placed = approvals.map((approval) => ({ approval, call: callOf(approval) }));

  return (
    <div className={styles.answer} aria-busy={running}>
      {thinking && (
        <div className={styles.thinking}>
          <Fold
            summary={
              <>
                <Brain />
                {running && !content && toolCalls.length === 0 ? t.thinking : t.thoughts}
              </>
            }
          >
            <p>{thinking}</p>
          </Fold>
        </div>
      )}
      {[...toolCalls, undefined].map((call, i) => {
        const before = content.slice(toolCalls[i - 1]?.at, call?.at);
        const asked = placed.filter((place) => place.call === call).map((place) => place.approval);
        // There is no more to see of a call that was not allowed to run, or that only asked questions.
        const ran = asked.every(({ status, questions }) => status === "allowed" && !questions);
        return (
          <Fragment key={i}>
            {before.trim() && (
              <SourcesContext value={sources}>
                <Markdown source={before} streaming={running && !call} />
              </SourcesContext>
            )}
            {asked.map((approval) => (
              <ApprovalCard key={approval.id} chat={chat} approval={approval} />
            ))}
            {call && ran && <ToolCard call={call} />}
          </Fragment>
        );
      })}
      {!running && <CitedSources content={content} sources={sources} />}
      {run.error && (
        <Alert tone="danger">{t.failure(describe({ kind: "refused", ...run.error }), run.error.code)}</Alert>
      )}
      {running ? (
        <footer>
          <span role="img" aria-label={t.answering} className={styles.pulse} />
        </footer>
      ) : (
        <Outcome run={run} />
      )}
    </div>
  );
}

function Outcome({ run: { content, finishReason, model, usage } }: { run: Run }) {
  const counted = usage && usage.promptTokens + usage.completionTokens > 0;
  const tokens = counted && t.tokens(usage.promptTokens, usage.completionTokens);
  const cost = usage?.costUsd && `$${usage.costUsd.toFixed(4)}`;
  return (
    <footer>
      {content && <CopyButton text={content} />}
      {finishReason && finishReason !== "stop" && finishReason !== "error" && <strong>{t.finish[finishReason]}</strong>}
      <span>{[model, tokens, cost].filter(Boolean).join(" · ")}</span>
    </footer>
  );
}
