import { Pencil, Trash2 } from "lucide-react";
import { lazy, memo, Suspense, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Conversation } from "../client/wire";
import { useSession } from "../shell/session";
import { Confirm } from "../ui/Confirm";
import { Loaded } from "../ui/Loaded";
import { LoadMore } from "../ui/LoadMore";
import { Menu, MenuItem } from "../ui/Menu";
import { SearchBox } from "../ui/SearchBox";
import { Spinner } from "../ui/Spinner";
import { useStore } from "../ui/useStore";
import styles from "./ConversationList.module.css";
import { MAX_MATCHES, useMatches } from "./conversations";
import { pathOf } from "./routes";
import { t } from "./text";
import { useAnswering } from "./useAnswering";

const RenameDialog = lazy(() => import("./RenameDialog"));

export function ConversationList() {
  const [search, setSearch] = useState("");
  return (
    <>
      <div className={styles.search}>
        <SearchBox label={t.searchConversations} onSearch={setSearch} />
      </div>
      <nav className={styles.list} aria-label={t.conversations}>
        {search ? <Matches text={search} /> : <Latest />}
      </nav>
    </>
  );
}

function Latest() {
  const { conversations } = useSession().chat;
  const list = useStore(conversations);
  return (
    <>
      {list.status === "ready" && list.items.length === 0 && <p>{t.noConversations}</p>}
      <Rows items={list.items} />
      <LoadMore paging={list} label={t.showMore} onLoad={() => void conversations.loadMore()} />
    </>
  );
}

function Matches({ text }: { text: string }) {
  return (
    <Loaded query={useMatches(text)}>
      {(items) => (
        <>
          <Rows items={items} />
          {items.length === 0 && <p>{t.noMatches}</p>}
          {items.length === MAX_MATCHES && <p>{t.firstMatches(MAX_MATCHES)}</p>}
        </>
      )}
    </Loaded>
  );
}

/** Returns an index into `t.ages`. */
function ageOf({ updatedAt }: Conversation): number {
  const midnight = (daysAgo: number) => new Date().setHours(-24 * daysAgo, 0, 0, 0);
  return [0, 1, 7].filter((daysAgo) => Date.parse(updatedAt) < midnight(daysAgo)).length;
}

function Rows({ items }: { items: readonly Conversation[] }) {
  const [path] = useLocation();
  const isAnswering = useAnswering(useSession().chat);
  const ages = items.map(ageOf);
  return t.ages.map(
    (title, age) =>
      ages.includes(age) && (
        <section key={title}>
          <h2>{title}</h2>
          <ul>
            {items
              .filter((_, i) => ages[i] === age)
              .map((item) => (
                <Row key={item.id} item={item} current={pathOf(item.id) === path} answering={isAnswering(item)} />
              ))}
          </ul>
        </section>
      ),
  );
}

interface RowProps {
  item: Conversation;
  current: boolean;
  answering: boolean;
}

const Row = memo(function Row({ item, current, answering }: RowProps) {
  const { chat } = useSession();
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);
  const title = item.title || t.untitled;
  return (
    <li>
      <Link href={pathOf(item.id)} aria-current={current && "page"}>
        <span>{title}</span>
        {answering && <Spinner label={t.answering} />}
      </Link>
      <Menu>
        <MenuItem icon={Pencil} onClick={() => setDialog("rename")}>
          {t.rename}
        </MenuItem>
        <MenuItem icon={Trash2} danger onClick={() => setDialog("delete")}>
          {t.delete}
        </MenuItem>
      </Menu>
      <Suspense>{dialog === "rename" && <RenameDialog conversation={item} onClose={close} />}</Suspense>
      {dialog === "delete" && (
        <Confirm
          title={t.deleteTitle}
          description={t.deleteWarning(title)}
          action={t.delete}
          onConfirm={() => void chat.remove(item.id)}
          onClose={close}
        />
      )}
    </li>
  );
});
