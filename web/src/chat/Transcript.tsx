import { ArrowDown } from "lucide-react";
import { useEffect, type ReactNode } from "react";
import type { Chat } from "../client/chat";
import { IconButton } from "../ui/Button";
import { LoadMore } from "../ui/LoadMore";
import { useStore } from "../ui/useStore";
import { Exchange } from "./Exchange";
import { UnsentPrompt } from "./Prompt";
import { t } from "./text";
import styles from "./Transcript.module.css";
import { useFollowingScroll } from "./useFollowingScroll";

export function Transcript({ chat, welcome }: { chat: Chat; welcome: ReactNode }) {
  const thread = useStore(chat.thread);
  const unsent = useStore(chat.outbox).prompts.filter((prompt) => prompt.conversationId === thread.conversationId);
  const { viewport, content, atEnd, follow } = useFollowingScroll(thread.runs[0]?.id);

  const justSent = unsent.at(-1)?.key;
  useEffect(() => {
    if (justSent) follow();
  }, [justSent, follow]);

  return (
    <div className={styles.transcript}>
      <div ref={viewport} className={styles.viewport} role="log" aria-live="off">
        <div ref={content} className={styles.content}>
          {thread.conversationId === null && unsent.length === 0 && welcome}
          <LoadMore paging={thread} label={t.showEarlier} onLoad={() => void chat.thread.loadMore()} />
          {thread.runs.map((run) => (
            <Exchange key={run.id} chat={chat} run={run} />
          ))}
          {unsent.map((prompt) => (
            <UnsentPrompt key={prompt.key} chat={chat} prompt={prompt} />
          ))}
        </div>
      </div>
      {!atEnd && (
        <div className={styles.toLatest}>
          <IconButton label={t.toLatest} variant="outline" onClick={follow}>
            <ArrowDown />
          </IconButton>
        </div>
      )}
    </div>
  );
}
