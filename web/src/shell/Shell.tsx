import { Dialog } from "@base-ui/react/dialog";
import { Compass } from "lucide-react";
import { lazy, Suspense, useRef, useState } from "react";
import { Route, Switch, useLocation } from "wouter";
import { ChatPage } from "../chat/ChatPage";
import { CHAT_ROUTE } from "../chat/routes";
import { t } from "../text";
import { LinkButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";
import { Loading } from "../ui/Spinner";
import { OpenMenuContext } from "../ui/TopBar";
import ui from "../ui/ui.module.css";
import { Crash } from "./Crash";
import styles from "./Shell.module.css";
import { Sidebar } from "./Sidebar";
import { useAdminPages } from "./useAdminPages";

const DashboardPage = lazy(() => import("../dashboard/DashboardPage"));

/** The sidebar, which on a phone is a drawer, beside the page that the address names. */
export function Shell() {
  const [path] = useLocation();
  const pages = useAdminPages();
  const [drawerOpen, setDrawerOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  return (
    <div className={styles.shell}>
      <aside className={styles.side}>
        <button type="button" className={styles.skip} onClick={() => main.current?.focus()}>
          {t.skip}
        </button>
        <Sidebar />
      </aside>
      <Dialog.Root open={drawerOpen} onOpenChange={setDrawerOpen}>
        <Dialog.Portal>
          <Dialog.Backdrop className={ui.backdrop} />
          <Dialog.Popup
            className={styles.drawer}
            aria-label={t.menu}
            onClick={({ target }) => {
              if (target instanceof Element && target.closest("a:not([data-opens-menu])")) setDrawerOpen(false);
            }}
          >
            <Sidebar />
          </Dialog.Popup>
        </Dialog.Portal>
      </Dialog.Root>
      <main ref={main} tabIndex={-1} className={styles.main}>
        <OpenMenuContext value={setDrawerOpen}>
          <Crash path={path}>
            <Suspense fallback={<Loading />}>
              <Switch>
                <Route path={CHAT_ROUTE} component={ChatPage} />
                <Route path="/dashboard">
                  <DashboardPage />
                </Route>
                {pages.map((page) => (
                  <Route key={page.path} path={`${page.path}/*?`}>
                    <page.Page />
                  </Route>
                ))}
                <Route component={NotFound} />
              </Switch>
            </Suspense>
          </Crash>
        </OpenMenuContext>
      </main>
    </div>
  );
}

function NotFound() {
  return (
    <Page title="LarkPal">
      <Empty icon={Compass} title={t.notFound} hint={t.notFoundHint}>
        <LinkButton href="/" variant="primary">
          {t.newChat}
        </LinkButton>
      </Empty>
    </Page>
  );
}
