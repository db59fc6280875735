import { useState } from "react";
import type { Auth } from "./client/auth";
import logo from "./logo.svg";
import styles from "./SignIn.module.css";
import { describe, t } from "./text";
import { Alert } from "./ui/Alert";
import { Button } from "./ui/Button";
import { CopyButton } from "./ui/CopyButton";
import { useStore } from "./ui/useStore";

const LINK_COMMAND = "larkpal token --link";

export function SignIn({ auth }: { auth: Auth }) {
  const { busy, problem } = useStore(auth);
  const [pasted, setPasted] = useState("");
  if (busy && !pasted)
    return (
      <main className={styles.page} aria-busy>
        {t.signingIn}
      </main>
    );

  return (
    <main className={styles.page}>
      <form
        className={styles.card}
        onSubmit={(event) => {
          event.preventDefault();
          void auth.paste(pasted.trim());
        }}
      >
        <img src={logo} alt="" width={44} height={44} />
        <h1>{t.signInTitle}</h1>
        {problem && <Alert tone="danger">{describe(problem)}</Alert>}
        <p>{t.signInHint}</p>
        <div className={styles.command}>
          <code>{LINK_COMMAND}</code>
          <CopyButton text={LINK_COMMAND} />
        </div>
        <label>
          {t.tokenLabel}
          <input
            type="password"
            autoComplete="off"
            value={pasted}
            onChange={(event) => setPasted(event.target.value)}
          />
        </label>
        <Button type="submit" variant="primary" disabled={busy || !pasted.trim()}>
          {busy ? t.signingIn : t.signIn}
        </Button>
      </form>
    </main>
  );
}
