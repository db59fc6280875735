import { RotateCcw } from "lucide-react";
import { useEffect, useMemo } from "react";
import { useSession } from "../shell/session";
import { IconButton } from "../ui/Button";
import { ChatView } from "./ChatView";
import styles from "./ChatView.module.css";
import { t } from "./text";

/** A chat with one agent, to put in a `Page`'s `aside`. Its conversations are listed like any other. */
export function ChatPane({ agentId }: { agentId: string }) {
  const session = useSession();
  const chat = useMemo(() => session.newChat(agentId), [session, agentId]);
  useEffect(() => {
    const detach = chat.attach();
    chat.outbox.resend();
    return detach;
  }, [chat]);
  return (
    <>
      <header className={styles.paneHeader}>
        <h2>{t.paneTitle}</h2>
        <IconButton label={t.newChat} onClick={() => chat.open(null)}>
          <RotateCcw />
        </IconButton>
      </header>
      <ChatView chat={chat} agentId={agentId} welcome={<p className={styles.paneHint}>{t.paneHint}</p>} />
    </>
  );
}
