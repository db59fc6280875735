import { MessageCircleQuestionMark, ShieldAlert, ShieldCheck, ShieldX } from "lucide-react";
import { memo, useState } from "react";
import { answerOf, messageOf, NO_CHOICE, type Approval, type Choice } from "../client/approval";
import type { Chat } from "../client/chat";
import { Button } from "../ui/Button";
import styles from "./ApprovalCard.module.css";
import { argumentsText } from "./argumentsText";
import { Channel } from "./Channel";
import { QuestionField } from "./QuestionField";
import { t } from "./text";

const ICONS = { pending: ShieldAlert, allowed: ShieldCheck, denied: ShieldX, expired: ShieldX };

export const ApprovalCard = memo(function ApprovalCard({
  chat,
  approval,
}: {
  chat: Pick<Chat, "decide">;
  approval: Approval;
}) {
  const { status, toolName, channel, questions = [] } = approval;
  const asks = questions.length > 0;
  const message = messageOf(approval);
  const words = asks ? t.question : t.approval;
  const Icon = asks ? MessageCircleQuestionMark : ICONS[status];

  return (
    <section className={styles.card} data-approval={status}>
      <header role="status">
        <Icon />
        <strong>{approval.nodeId && !asks && status === "pending" ? t.approveStep : words[status]}</strong>
        {!asks && <code>{toolName}</code>}
        {channel && <Channel name={channel} />}
      </header>
      {!asks && (message ? <p>{argumentsText(message)}</p> : <pre tabIndex={0}>{argumentsText(approval.input)}</pre>)}
      {status === "pending" ? <Reply chat={chat} approval={approval} /> : asks && <Answers approval={approval} />}
    </section>
  );
});

function Reply({ chat, approval: { id, questions = [] } }: { chat: Pick<Chat, "decide">; approval: Approval }) {
  const [choices, setChoices] = useState<readonly Choice[]>(() => questions.map(() => NO_CHOICE));
  const [sent, setSent] = useState(false);
  const words = questions.length > 0 ? t.question : t.approval;
  const answers = Object.fromEntries(questions.map(({ question }, i) => [question, answerOf(choices[i] ?? NO_CHOICE)]));

  async function decide(allow: boolean) {
    setSent(true);
    setSent(await chat.decide(id, allow, allow ? answers : {}));
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void decide(true);
      }}
    >
      {questions.map((question, i) => (
        <QuestionField
          key={i}
          question={question}
          choice={choices[i] ?? NO_CHOICE}
          onChange={(choice) => setChoices(choices.with(i, choice))}
        />
      ))}
      <div className={styles.row}>
        <Button type="submit" variant="primary" disabled={sent || Object.values(answers).includes("")}>
          {words.allow}
        </Button>
        <Button variant="outline" disabled={sent} onClick={() => void decide(false)}>
          {words.deny}
        </Button>
      </div>
    </form>
  );
}

function Answers({ approval: { questions = [], answers = {} } }: { approval: Approval }) {
  const given = new Map(Object.entries(answers));
  return (
    <dl>
      {questions.map(({ question }, i) => (
        <div key={i}>
          <dt>{question}</dt>
          <dd>{given.get(question)}</dd>
        </div>
      ))}
    </dl>
  );
}
