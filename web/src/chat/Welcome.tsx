import { Link } from "wouter";
import type { Chat } from "../client/chat";
import logo from "../logo.svg";
import { Spinner } from "../ui/Spinner";
import { useStore } from "../ui/useStore";
import { pathOf } from "./routes";
import { t } from "./text";
import { useAnswering } from "./useAnswering";
import styles from "./Welcome.module.css";

const MAX_ACTIVE_SHOWN = 3;

/** The start page. It points to answers under way, which a tab with a draft does not follow by itself. */
export function Welcome({ chat }: { chat: Chat }) {
  const active = useStore(chat.conversations).items.filter(useAnswering(chat));
  return (
    <section className={styles.welcome}>
      <img src={logo} alt="" width={52} height={52} />
      <h2>{t.welcome}</h2>
      <p>{t.welcomeHint}</p>
      {active.slice(0, MAX_ACTIVE_SHOWN).map((item) => (
        <Link key={item.id} href={pathOf(item.id)}>
          <Spinner label={t.answering} />
          <span>{item.title || t.untitled}</span>
          <small>{t.activeNow}</small>
        </Link>
      ))}
    </section>
  );
}
