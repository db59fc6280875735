import type { ReactNode } from "react";
import type { Chat } from "../client/chat";
import type { PendingPrompt } from "../client/outbox";
import { describe, t } from "../text";
import { Button } from "../ui/Button";
import { useStore } from "../ui/useStore";
import styles from "./Exchange.module.css";

export function Prompt({ text, waiting, children }: { text: string; waiting: boolean; children: ReactNode }) {
  return (
    <div className={styles.prompt} data-waiting={waiting}>
      <p>{text}</p>
      <footer>{children}</footer>
    </div>
  );
}

export function UnsentPrompt({ chat, prompt }: { chat: Chat; prompt: PendingPrompt }) {
  const { link } = useStore(chat);
  return (
    <Prompt text={prompt.text} waiting>
      {prompt.refusal ? (
        <>
          <span role="alert">
            {t.notSent} {describe(prompt.refusal)}
          </span>
          <Button variant="link" onClick={() => chat.outbox.submit(prompt)}>
            {t.retry}
          </Button>
          <Button variant="link" onClick={() => chat.edit(prompt.key)}>
            {t.edit}
          </Button>
        </>
      ) : link === "open" ? (
        t.sending
      ) : (
        t.waitingForLink
      )}
    </Prompt>
  );
}
