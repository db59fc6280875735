import { pick, write, type Choice } from "../client/approval";
import type { Question } from "../client/wire";
import { Button } from "../ui/Button";
import styles from "./ApprovalCard.module.css";
import { t } from "./text";

interface QuestionFieldProps {
  question: Question;
  choice: Choice;
  onChange: (choice: Choice) => void;
}

export function QuestionField({ question, choice, onChange }: QuestionFieldProps) {
  const label = question.options?.length ? t.question.typeOther : t.question.type;
  return (
    <fieldset>
      <legend>
        {question.question} {question.multiple && <span>{t.question.multiple}</span>}
      </legend>
      <div className={styles.row}>
        {question.options?.map((option, i) => (
          <Button
            key={i}
            variant="outline"
            aria-pressed={choice.picked.includes(option)}
            onClick={() => onChange(pick(question, choice, option))}
          >
            {option}
          </Button>
        ))}
        <input
          value={choice.typed}
          aria-label={label}
          placeholder={label}
          onChange={(event) => onChange(write(question, choice, event.target.value))}
        />
      </div>
    </fieldset>
  );
}
