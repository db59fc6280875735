import { Activity, Settings2, SquarePen, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { ConversationList } from "../chat/ConversationList";
import logo from "../logo.svg";
import { t } from "../text";
import { Badge } from "../ui/Badge";
import { useStore } from "../ui/useStore";
import { Account } from "./Account";
import { useSession } from "./session";
import styles from "./Shell.module.css";
import { useAdminPages } from "./useAdminPages";

/** The ways to everywhere, above the conversations or, within the administration, its pages. */
export function Sidebar() {
  const [path] = useLocation();
  const pages = useAdminPages();
  const waiting = useStore(useSession().inbox).requests.length;
  const open = pages.find((page) => `${path}/`.startsWith(`${page.path}/`));
  return (
    <div className={styles.sidebar}>
      <header>
        <img src={logo} alt="" width={26} height={26} />
        <strong>LarkPal</strong>
      </header>
      <nav aria-label={t.menu} className={styles.links}>
        <NavLink href="/" icon={SquarePen} title={t.newChat} current={path === "/"} />
        <NavLink href="/dashboard" icon={Activity} title={t.dashboard} current={path === "/dashboard"}>
          {waiting > 0 && (
            <span role="img" aria-label={t.awaitingYou(waiting)} title={t.awaitingYou(waiting)}>
              <Badge tone="warning">{waiting}</Badge>
            </span>
          )}
        </NavLink>
        {pages[0] && !open && (
          <Link href={pages[0].path} data-opens-menu>
            <Settings2 />
            {t.administration}
          </Link>
        )}
      </nav>
      {open ? (
        <nav aria-label={t.administration} className={styles.links} data-fills>
          <h2>{t.administration}</h2>
          {pages.map((page) => (
            <NavLink key={page.path} href={page.path} icon={page.icon} title={page.title} current={page === open} />
          ))}
        </nav>
      ) : (
        <ConversationList />
      )}
      <Account />
    </div>
  );
}

interface NavLinkProps {
  href: string;
  icon: LucideIcon;
  title: string;
  current: boolean;
  children?: ReactNode;
}

function NavLink({ href, icon: Icon, title, current, children }: NavLinkProps) {
  return (
    <Link href={href} aria-current={current && "page"}>
      <Icon />
      {title}
      {children}
    </Link>
  );
}
