import { useEffect, useState } from "react";
import { auth } from "../api/client";
import { feishuLogin } from "../client/api";
import { chooseLanguage } from "../language";
import logo from "../logo.svg";
import { describe } from "../text";
import { Alert } from "../ui/Alert";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { useStore } from "../ui/useStore";
import styles from "./SignIn.module.css";
import { t } from "./text";

const LINK_COMMAND = "larkpal token --link";

export default function SignIn() {
  const { busy, problem } = useStore(auth);
  const [pasted, setPasted] = useState("");
  const [feishu, setFeishu] = useState<string | null>(null);
  // If the server is away, the other ways in say so.
  useEffect(() => void feishuLogin().then(setFeishu, () => undefined), []);

  if (busy && !pasted) {
    return (
      <main className={styles.page} aria-busy>
        {t.signingIn}
      </main>
    );
  }
  return (
    <main className={styles.page}>
      <form
        className={styles.card}
        onSubmit={(event) => {
          event.preventDefault();
          void auth.paste(pasted.trim());
        }}
      >
        <header>
          <img src={logo} alt="" width={48} height={48} />
          <h1>{t.title}</h1>
          <p>{t.tagline}</p>
        </header>
        {problem && <Alert tone={problem.kind === "expired" ? "warning" : "danger"}>{describe(problem)}</Alert>}
        {feishu && (
          <>
            <Button variant="primary" onClick={() => auth.logInAt(feishu)}>
              {t.feishu}
            </Button>
            <p className={styles.or}>{t.or}</p>
          </>
        )}
        <label>
          {t.credential}
          <input
            type="password"
            autoComplete="off"
            placeholder="lb_sk_…"
            required
            value={pasted}
            onChange={(event) => setPasted(event.target.value)}
          />
        </label>
        <Button type="submit" variant={feishu ? "outline" : "primary"} busy={busy}>
          {t.signIn}
        </Button>
        <footer>
          <p>{t.operator}</p>
          <div className={styles.command}>
            <code>{LINK_COMMAND}</code>
            <CopyButton text={LINK_COMMAND} />
          </div>
        </footer>
      </form>
      <Button small lang={t.other.language} onClick={() => chooseLanguage(t.other.language)}>
        {t.other.name}
      </Button>
    </main>
  );
}
