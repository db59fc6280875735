import { LogOut, SquarePen, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../client/chat";
import type { Conversation } from "../client/wire";
import logo from "../logo.svg";
import { t } from "../text";
import { IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { LoadMore } from "../ui/LoadMore";
import { Spinner } from "../ui/Spinner";
import { useStore } from "../ui/useStore";
import { pathOf } from "./routes";
import styles from "./Sidebar.module.css";
import { useAnswering } from "./useAnswering";

interface SidebarProps {
  chat: Chat;
  openId: string | null;
  onPick: () => void;
  onSignOut: () => void;
}

export function Sidebar({ chat, openId, onPick, onSignOut }: SidebarProps) {
  const list = useStore(chat.conversations);
  const isAnswering = useAnswering(chat);
  const [deleting, setDeleting] = useState<Conversation | null>(null);

  return (
    <div className={styles.sidebar}>
      <header>
        <img src={logo} alt="" width={26} height={26} />
        <strong>LarkPal</strong>
        <IconButton label={t.signOut} onClick={onSignOut}>
          <LogOut />
        </IconButton>
      </header>
      <Link href={pathOf(null)} className={styles.new} onClick={onPick}>
        <SquarePen />
        {t.newChat}
      </Link>
      <nav aria-label={t.conversations}>
        {list.status === "ready" && list.items.length === 0 && <p>{t.noConversations}</p>}
        <ul>
          {list.items.map((item) => (
            <li key={item.id}>
              <Link href={pathOf(item.id)} aria-current={item.id === openId && "page"} onClick={onPick}>
                <span>{item.title || t.untitled}</span>
                {isAnswering(item) && <Spinner label={t.answering} />}
              </Link>
              <IconButton label={t.delete} onClick={() => setDeleting(item)}>
                <Trash2 />
              </IconButton>
            </li>
          ))}
        </ul>
        <LoadMore paging={list} label={t.showMore} onLoad={() => void chat.conversations.loadMore()} />
      </nav>
      {deleting && (
        <Confirm
          title={t.deleteTitle}
          description={t.deleteWarning(deleting.title || t.untitled)}
          action={t.delete}
          onConfirm={() => void chat.remove(deleting.id)}
          onClose={() => setDeleting(null)}
        />
      )}
    </div>
  );
}
