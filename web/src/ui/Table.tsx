import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import styles from "./list.module.css";

export interface Column<Item> {
  title: string;
  cell: (item: Item) => ReactNode;
}

interface TableProps<Item> {
  items: readonly Item[];
  /** The first names the item. On a phone, each row becomes a card with that as its heading. */
  columns: readonly Column<Item>[];
  /** On a phone, the other cells share a line and lose their titles. It suits those that explain themselves. */
  terse?: boolean;
  /** Buttons or a `Menu`, at the end of the row. */
  actions?: (item: Item) => ReactNode;
}

export function Table<Item extends { id: string }>({ items, columns, terse, actions }: TableProps<Item>) {
  return (
    <div className={styles.table} data-terse={terse}>
      <table>
        <thead>
          <tr>
            {columns.map(({ title }) => (
              <th key={title}>{title}</th>
            ))}
            {actions && <td />}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={item.id}>
              {columns.map(({ title, cell }) => (
                <td key={title} data-title={title}>
                  {cell(item)}
                </td>
              ))}
              {actions && (
                <td className={styles.actions}>
                  <div>{actions(item)}</div>
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface NameProps {
  icon?: LucideIcon;
  title: string;
  hint?: string;
  /** Either makes the whole of its row or card open the item. */
  href?: string;
  onClick?: () => void;
}

/** What an item is called, for the first column of a table or the head of a card. */
export function Name({ icon: Icon, title, hint, href, onClick }: NameProps) {
  const opener = href ? (
    <Link href={href}>{title}</Link>
  ) : (
    onClick && (
      <button type="button" onClick={onClick}>
        {title}
      </button>
    )
  );
  return (
    <div className={styles.name}>
      {Icon && <Icon />}
      <div>
        <strong>{opener ?? title}</strong>
        {hint && <small>{hint}</small>}
      </div>
    </div>
  );
}

/** A grid of `Card`s. */
export function Cards({ children }: { children: ReactNode }) {
  return <ul className={styles.cards}>{children}</ul>;
}

/** Its children, such as badges, are its last line. */
export function Card({ actions, children, ...name }: NameProps & { actions?: ReactNode; children?: ReactNode }) {
  return (
    <li>
      <header>
        <Name {...name} />
        <div className={styles.actions}>{actions}</div>
      </header>
      {children && <footer>{children}</footer>}
    </li>
  );
}
