import type { ReactNode } from "react";
import type { Chat } from "../client/chat";
import { useFileDrop } from "../ui/useFileDrop";
import { useField } from "../ui/useStore";
import styles from "./ChatView.module.css";
import { Composer } from "./Composer";
import { Notices } from "./Notices";
import { t } from "./text";
import { Transcript } from "./Transcript";

interface ChatViewProps {
  chat: Chat;
  /** Whom to ask, if not the one who answered last. */
  agentId?: string;
  /** Fills the start page. */
  welcome: ReactNode;
  /** Goes into the composer. */
  picker?: ReactNode;
  takesFocus?: boolean;
}

/** A chat's open conversation above its composer. */
export function ChatView({ chat, agentId, welcome, picker, takesFocus = false }: ChatViewProps) {
  const conversationId = useField(chat.thread, "conversationId");
  const drop = useFileDrop((files) => void chat.addFiles(files));
  return (
    <div className={styles.view} data-hint={t.dropFiles} {...drop}>
      <Transcript key={conversationId} chat={chat} welcome={welcome} />
      <footer className={styles.footer}>
        <Notices chat={chat} />
        <Composer chat={chat} agentId={agentId} takesFocus={takesFocus}>
          {picker}
        </Composer>
      </footer>
    </div>
  );
}
