import { useState } from "react";
import { auth } from "../api/client";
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
