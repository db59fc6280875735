import { ArrowUp, Paperclip, Square } from "lucide-react";
import { useEffect, useRef, type ClipboardEvent, type KeyboardEvent, type ReactNode } from "react";
import type { Chat } from "../client/chat";
import { hasEnded } from "../client/run";
import { IconButton } from "../ui/Button";
import { FileInput } from "../ui/FileInput";
import { useStore } from "../ui/useStore";
import styles from "./Composer.module.css";
import { Files } from "./Files";
import { t } from "./text";

const IME_KEY_CODE = 229;

interface ComposerProps {
  chat: Chat;
  agentId?: string;
  takesFocus: boolean;
  /** Stands beside the button for files. */
  children?: ReactNode;
}

export function Composer({ chat, agentId, takesFocus, children }: ComposerProps) {
  const { text, files } = useStore(chat.drafts);
  const { conversationId, runs } = useStore(chat.thread);
  const active = runs.find((run) => !hasEnded(run));
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);

  useEffect(() => {
    // On a phone, focus would raise the keyboard over the answer.
    if (takesFocus && !matchMedia("(pointer: coarse)").matches) input.current?.focus();
  }, [conversationId, takesFocus]);

  function sendOnEnter(event: KeyboardEvent) {
    // Safari ends a composition before its Enter arrives, and leaves only the key code to tell by.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    const composing = event.nativeEvent.isComposing || event.keyCode === IME_KEY_CODE;
    if (event.key !== "Enter" || event.shiftKey || composing) return;
    event.preventDefault();
    chat.send(agentId);
  }

  function pasteFiles(event: ClipboardEvent) {
    const { files: pasted, types } = event.clipboardData;
    // Word and Excel put a picture of the copied text beside it.
    if (pasted.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    void chat.addFiles(Array.from(pasted));
  }

  return (
    <div className={styles.composer}>
      <Files files={files} onRemove={(i) => chat.drafts.holdFiles(files.toSpliced(i, 1))} />
      <div className={styles.field} data-text={text}>
        <textarea
          ref={input}
          rows={1}
          value={text}
          aria-label={t.message}
          placeholder={files.length > 0 ? t.placeholderWithFiles : t.placeholder}
          enterKeyHint="send"
          onChange={(event) => chat.drafts.write(event.target.value)}
          onKeyDown={sendOnEnter}
          onPaste={pasteFiles}
        />
      </div>
      <footer>
        <IconButton label={t.attach} onClick={() => picker.current?.click()}>
          <Paperclip />
        </IconButton>
        <FileInput ref={picker} onFiles={(picked) => void chat.addFiles(picked)} />
        {children}
        <small>{text && (active ? t.queueHint : t.keysHint)}</small>
        {active && (
          <IconButton label={t.stop} variant="outline" onClick={() => void chat.cancel(active)}>
            <Square fill="currentColor" className={styles.stop} />
          </IconButton>
        )}
        <IconButton label={t.send} variant="primary" disabled={!text.trim()} onClick={() => chat.send(agentId)}>
          <ArrowUp />
        </IconButton>
      </footer>
    </div>
  );
}
