import type { ReactNode } from "react";
import type { Chat } from "../client/chat";
import type { PendingPrompt } from "../client/outbox";
import type { Attachment } from "../client/wire";
import { describe } from "../text";
import { Button } from "../ui/Button";
import { useStore } from "../ui/useStore";
import styles from "./Exchange.module.css";
import { Files } from "./Files";
import { t } from "./text";

interface PromptProps {
  text: string;
  files: readonly Attachment[];
  waiting: boolean;
  children: ReactNode;
}

export function Prompt({ text, files, waiting, children }: PromptProps) {
  return (
    <div className={styles.prompt} data-waiting={waiting}>
      <Files files={files} />
      <p>{text}</p>
      <footer>{children}</footer>
    </div>
  );
}

export function UnsentPrompt({ chat, prompt }: { chat: Chat; prompt: PendingPrompt }) {
  const { status } = useStore(chat.link);
  return (
    <Prompt text={prompt.text} files={prompt.files} waiting>
      {prompt.refusal ? (
        <>
          <span role="alert">
            {t.notSent} {describe(prompt.refusal)}
          </span>
          {prompt.refusal.kind !== "files-lost" && (
            <Button variant="link" onClick={() => chat.outbox.submit(prompt)}>
              {t.retry}
            </Button>
          )}
          <Button variant="link" onClick={() => chat.edit(prompt.key)}>
            {t.edit}
          </Button>
        </>
      ) : status === "open" ? (
        t.sending
      ) : (
        t.waitingForLink
      )}
    </Prompt>
  );
}
