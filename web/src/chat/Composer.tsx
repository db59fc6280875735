import { ArrowUp, Square } from "lucide-react";
import { useEffect, useRef, type KeyboardEvent } from "react";
import type { Chat } from "../client/chat";
import { hasEnded } from "../client/run";
import { t } from "../text";
import { IconButton } from "../ui/Button";
import { useStore } from "../ui/useStore";
import styles from "./Composer.module.css";

const IME_KEY_CODE = 229;

export function Composer({ chat }: { chat: Chat }) {
  const { text } = useStore(chat.drafts);
  const { conversationId, runs } = useStore(chat.thread);
  const active = runs.find((run) => !hasEnded(run));
  const input = useRef<HTMLTextAreaElement>(null);

  useEffect(() => {
    // On a phone, focus would raise the keyboard over the answer.
    if (!matchMedia("(pointer: coarse)").matches) input.current?.focus();
  }, [conversationId]);

  function sendOnEnter(event: KeyboardEvent) {
    // Safari ends a composition before its Enter arrives, and leaves only the key code to tell by.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    const composing = event.nativeEvent.isComposing || event.keyCode === IME_KEY_CODE;
    if (event.key !== "Enter" || event.shiftKey || composing) return;
    event.preventDefault();
    chat.send();
  }

  return (
    <>
      <div className={styles.composer}>
        <div className={styles.field} data-text={text}>
          <textarea
            ref={input}
            rows={1}
            value={text}
            aria-label={t.message}
            placeholder={t.placeholder}
            enterKeyHint="send"
            onChange={(event) => chat.drafts.write(event.target.value)}
            onKeyDown={sendOnEnter}
          />
        </div>
        {active && (
          <IconButton label={t.stop} variant="outline" onClick={() => void chat.cancel(active)}>
            <Square fill="currentColor" className={styles.stop} />
          </IconButton>
        )}
        <IconButton label={t.send} variant="primary" disabled={!text.trim()} onClick={() => chat.send()}>
          <ArrowUp />
        </IconButton>
      </div>
      <small className={styles.hint}>{t.keysHint}</small>
    </>
  );
}
