import { Settings2, SquarePen, type LucideIcon } from "lucide-react";
import { Link, useLocation } from "wouter";
import { ConversationList } from "../chat/ConversationList";
import logo from "../logo.svg";
import { t } from "../text";
import { Account } from "./Account";
import styles from "./Shell.module.css";
import { useAdminPages } from "./useAdminPages";

/** The ways to everywhere, above the conversations or, within the administration, its pages. */
export function Sidebar() {
  const [path] = useLocation();
  const pages = useAdminPages();
  const open = pages.find((page) => `${path}/`.startsWith(`${page.path}/`));
  return (
    <div className={styles.sidebar}>
      <header>
        <img src={logo} alt="" width={26} height={26} />
        <strong>LarkPal</strong>
      </header>
      <nav aria-label={t.menu} className={styles.links}>
        <NavLink href="/" icon={SquarePen} title={t.newChat} current={path === "/"} />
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
}

function NavLink({ href, icon: Icon, title, current }: NavLinkProps) {
  return (
    <Link href={href} aria-current={current && "page"}>
      <Icon />
      {title}
    </Link>
  );
}
