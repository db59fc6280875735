import { Dialog } from "@base-ui/react/dialog";
import { Menu } from "lucide-react";
import { useEffect, useState } from "react";
import type { Auth } from "../client/auth";
import type { Chat } from "../client/chat";
import { t } from "../text";
import { IconButton } from "../ui/Button";
import ui from "../ui/ui.module.css";
import { useField, useStore } from "../ui/useStore";
import styles from "./ChatPage.module.css";
import { Composer } from "./Composer";
import { Devices } from "./Devices";
import { Notices } from "./Notices";
import { Sidebar } from "./Sidebar";
import { Transcript } from "./Transcript";
import { useChat } from "./useChat";

export function ChatPage({ token, auth }: { token: string; auth: Auth }) {
  const chat = useChat(token, auth);
  const conversationId = useField(chat.thread, "conversationId");
  const [drawerOpen, setDrawerOpen] = useState(false);
  const sidebar = (
    <Sidebar chat={chat} openId={conversationId} onPick={() => setDrawerOpen(false)} onSignOut={() => auth.signOut()} />
  );

  return (
    <div className={styles.page}>
      <aside className={styles.side}>{sidebar}</aside>
      <main className={styles.main}>
        <header className={styles.header}>
          <Dialog.Root open={drawerOpen} onOpenChange={setDrawerOpen}>
            <span className={styles.menu}>
              <Dialog.Trigger render={<IconButton label={t.conversations} />}>
                <Menu />
              </Dialog.Trigger>
            </span>
            <Dialog.Portal>
              <Dialog.Backdrop className={ui.backdrop} />
              <Dialog.Popup className={styles.drawer} aria-label={t.conversations}>
                {sidebar}
              </Dialog.Popup>
            </Dialog.Portal>
          </Dialog.Root>
          <Title chat={chat} conversationId={conversationId} />
          <Devices chat={chat} />
        </header>
        <Transcript key={conversationId} chat={chat} />
        <footer className={styles.footer}>
          <Notices chat={chat} />
          <Composer chat={chat} />
        </footer>
      </main>
    </div>
  );
}

function Title({ chat, conversationId }: { chat: Chat; conversationId: string | null }) {
  const title = useStore(chat.conversations).items.find((item) => item.id === conversationId)?.title;
  useEffect(() => {
    document.title = title ? `${title} · LarkPal` : "LarkPal";
    return () => void (document.title = "LarkPal");
  }, [title]);
  return <h1>{conversationId === null ? t.newChat : title}</h1>;
}
