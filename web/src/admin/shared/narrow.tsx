import { ArrowDown } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../../ui/Button";
import styles from "./shared.module.css";

/** On a narrow screen a page's aside is below its form. This goes there. */
export function ToAside({ label }: { label: string }) {
  function go() {
    const aside = document.querySelector("main aside");
    aside?.querySelector<HTMLElement>("textarea, input:not([hidden], [aria-hidden])")?.focus({ preventScroll: true });
    aside?.scrollIntoView();
  }
  return (
    <div className={styles.toAside}>
      <Button variant="outline" onClick={go}>
        <ArrowDown />
        {label}
      </Button>
    </div>
  );
}

/** For a badge that would leave a phone no room for the title. */
export function NotOnPhone({ children }: { children: ReactNode }) {
  return <span className={styles.notOnPhone}>{children}</span>;
}
