import { CopyButton } from "../ui/CopyButton";
import styles from "./Markdown.module.css";

export function CodeBlock({ language, code }: { language: string; code: string }) {
  return (
    <figure className={styles.code}>
      <figcaption>
        <span>{language}</span>
        <CopyButton text={code} />
      </figcaption>
      <pre tabIndex={0}>{code}</pre>
    </figure>
  );
}
