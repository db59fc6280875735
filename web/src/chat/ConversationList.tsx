import { Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import type { Conversation } from "../client/wire";
import { useSession } from "../shell/session";
import { Confirm } from "../ui/Confirm";
import { LoadMore } from "../ui/LoadMore";
import { Menu, MenuItem } from "../ui/Menu";
import { Spinner } from "../ui/Spinner";
import { useStore } from "../ui/useStore";
import styles from "./ConversationList.module.css";
import { pathOf } from "./routes";
import { t } from "./text";
import { useAnswering } from "./useAnswering";

export function ConversationList() {
  const { chat } = useSession();
  const [path] = useLocation();
  const list = useStore(chat.conversations);
  const isAnswering = useAnswering(chat);
  const [deleting, setDeleting] = useState<Conversation | null>(null);

  return (
    <nav className={styles.list} aria-label={t.conversations}>
      {list.status === "ready" && list.items.length === 0 && <p>{t.noConversations}</p>}
      <ul>
        {list.items.map((item) => (
          <li key={item.id}>
            <Link href={pathOf(item.id)} aria-current={pathOf(item.id) === path && "page"}>
              <span>{item.title || t.untitled}</span>
              {isAnswering(item) && <Spinner label={t.answering} />}
            </Link>
            <Menu>
              <MenuItem icon={Trash2} danger onClick={() => setDeleting(item)}>
                {t.delete}
              </MenuItem>
            </Menu>
          </li>
        ))}
      </ul>
      <LoadMore paging={list} label={t.showMore} onLoad={() => void chat.conversations.loadMore()} />
      {deleting && (
        <Confirm
          title={t.deleteTitle}
          description={t.deleteWarning(deleting.title || t.untitled)}
          action={t.delete}
          onConfirm={() => void chat.remove(deleting.id)}
          onClose={() => setDeleting(null)}
        />
      )}
    </nav>
  );
}
