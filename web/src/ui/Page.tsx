import type { ReactNode } from "react";
import styles from "./layout.module.css";
import { TopBar, type TopBarProps } from "./TopBar";

interface PageProps extends TopBarProps {
  /** A sentence on what the page is for. */
  description?: string;
  /** `wide` is for tables, `narrow` for a form, and `full` gives all the room, unpadded, to an editor. */
  width?: "wide" | "narrow" | "full";
  /** A second pane, such as a chat: beside the content, or on a narrow screen below it. */
  aside?: ReactNode;
  children: ReactNode;
}

/** The frame of every page: its header, and a body that scrolls. */
export function Page({ description, width = "wide", aside, children, ...bar }: PageProps) {
  return (
    <>
      <TopBar {...bar} />
      <div className={styles.panes}>
        <div className={styles.scroller}>
          <div className={styles.body} data-width={width}>
            {description && <p className={styles.description}>{description}</p>}
            {children}
          </div>
        </div>
        {aside && <aside>{aside}</aside>}
      </div>
    </>
  );
}

interface SectionProps {
  title: ReactNode;
  description?: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** A titled part of a page or a form. */
export function Section({ title, description, actions, children }: SectionProps) {
  return (
    <section className={styles.section}>
      <header>
        <div>
          <h2>{title}</h2>
          {description && <p>{description}</p>}
        </div>
        {actions}
      </header>
      {children}
    </section>
  );
}

/** Puts buttons or badges side by side. */
export function Row({ children }: { children: ReactNode }) {
  return <div className={styles.row}>{children}</div>;
}

/** Gives fields equal columns, as many as fit. */
export function Columns({ children }: { children: ReactNode }) {
  return <div className={styles.columns}>{children}</div>;
}
