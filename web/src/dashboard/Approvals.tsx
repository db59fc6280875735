import { ShieldAlert } from "lucide-react";
import { Link } from "wouter";
import { ApprovalCard } from "../chat/ApprovalCard";
import { pathOf } from "../chat/routes";
import { useSession } from "../shell/session";
import { Badge } from "../ui/Badge";
import { formatClock } from "../ui/format";
import { Section } from "../ui/Page";
import { useStore } from "../ui/useStore";
import styles from "./Dashboard.module.css";
import { t } from "./text";
import { age, type Snapshot } from "./useFeed";
import { useRunNames } from "./useRunNames";

/** One's own come whole over the socket, to be answered here. Of other people's, the feed has only the tool's name. */
export function Approvals({ snapshot }: { snapshot: Snapshot }) {
  const { chat, inbox } = useSession();
  const { requests } = useStore(inbox);
  const nameOf = useRunNames();
  const others = snapshot.approvals.filter((approval) => !approval.is_own);
  const count = requests.length + others.length;
  if (count === 0) return null;

  const expiry = (id: string) => {
    const at = snapshot.approvals.find(({ approval_id }) => approval_id === id)?.expires_at;
    return at && <small>{t.expiresIn(formatClock(-age(at, snapshot)))}</small>;
  };
  const title = (
    <>
      {t.approvals} <Badge tone="warning">{count}</Badge>
    </>
  );

  return (
    <Section title={title}>
      <ul className={styles.approvals} aria-label={t.approvals}>
        {requests.map(({ runId, approval }) => {
          const run = snapshot.runs.find(({ run_id }) => run_id === runId);
          const name = run && nameOf(run).title;
          return (
            <li key={approval.id}>
              <p>
                {run?.conversation_id ? <Link href={pathOf(run.conversation_id)}>{name}</Link> : <span>{name}</span>}
                {expiry(approval.id)}
              </p>
              <ApprovalCard chat={chat} approval={approval} />
            </li>
          );
        })}
        {others.map(({ approval_id, tool_name, open_id }) => (
          <li key={approval_id} className={styles.theirs}>
            <ShieldAlert />
            <code>{tool_name ?? t.question}</code>
            <span>{t.awaits(open_id)}</span>
            {expiry(approval_id)}
          </li>
        ))}
      </ul>
    </Section>
  );
}
