import { ChevronRight, Menu } from "lucide-react";
import { createContext, use, useEffect, type ReactNode } from "react";
import { Link } from "wouter";
import { t } from "../text";
import { IconButton } from "./Button";
import styles from "./layout.module.css";

export const OpenMenuContext = createContext<((open: boolean) => void) | null>(null);

export interface TopBarProps {
  /** Also that of the browser's tab. */
  title: string;
  /** The list that this page is one of. */
  parent?: { title: string; href: string };
  /** Stands right after the title. */
  badge?: ReactNode;
  actions?: ReactNode;
}

export function TopBar({ title, parent, badge, actions }: TopBarProps) {
  const openMenu = use(OpenMenuContext);
  useEffect(() => {
    document.title = title && title !== "LarkPal" ? `${title} · LarkPal` : "LarkPal";
    return () => void (document.title = "LarkPal");
  }, [title]);
  return (
    <header className={styles.topBar}>
      <span className={styles.menu}>
        <IconButton label={t.menu} aria-haspopup="dialog" onClick={() => openMenu?.(true)}>
          <Menu />
        </IconButton>
      </span>
      {parent && (
        <Link href={parent.href} className={styles.parent}>
          {parent.title}
          <ChevronRight />
        </Link>
      )}
      <h1>{title}</h1>
      {badge}
      <div className={styles.actions}>{actions}</div>
    </header>
  );
}
