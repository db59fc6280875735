import { Link } from "wouter";
import type { Chat } from "../client/chat";
import logo from "../logo.svg";
import { useSession } from "../shell/session";
import { Spinner } from "../ui/Spinner";
import { useStore } from "../ui/useStore";
import { useAgents, useRuntime } from "./agents";
import { pathOf } from "./routes";
import { Setup } from "./Setup";
import { t } from "./text";
import { useAnswering } from "./useAnswering";
import styles from "./Welcome.module.css";

const MAX_ACTIVE_SHOWN = 3;

/** The start page. It points to answers under way, which a tab with a draft does not follow by itself. */
export function Welcome({ chat, agentId }: { chat: Chat; agentId: string }) {
  const active = useStore(chat.conversations).items.filter(useAnswering(chat));
  const agents = useAgents();
  const runtime = useRuntime();
  const needsSetup = useSession().isAdmin && runtime?.isDemo && agents?.length === 0;
  const agent = agents?.find(({ id }) => id === agentId);
  return (
    <section className={styles.welcome}>
      <img src={logo} alt="" width={52} height={52} />
      {needsSetup ? (
        <Setup />
      ) : (
        <>
          <h2>{agent?.name ?? t.welcome}</h2>
          <p>{agent?.description || t.welcomeHint}</p>
        </>
      )}
      {active.slice(0, MAX_ACTIVE_SHOWN).map((item) => (
        <Link key={item.id} href={pathOf(item.id)} className={styles.active}>
          <Spinner label={t.answering} />
          <span>{item.title || t.untitled}</span>
          <small>{t.activeNow}</small>
        </Link>
      ))}
    </section>
  );
}
