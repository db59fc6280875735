import { Devices } from "../chat/Devices";
import { Notices } from "../chat/Notices";
import { useSession } from "../shell/session";
import { Badge } from "../ui/Badge";
import { Page } from "../ui/Page";
import { Loading } from "../ui/Spinner";
import { useField } from "../ui/useStore";
import { Approvals } from "./Approvals";
import styles from "./Dashboard.module.css";
import { Figures } from "./Figures";
import { Nodes } from "./Nodes";
import { Runs } from "./Runs";
import { t } from "./text";
import { useFeed } from "./useFeed";

export default function DashboardPage() {
  const { chat, link } = useSession();
  const stale = useField(link, "status") !== "open";
  const snapshots = useFeed();
  const latest = snapshots.at(-1);
  return (
    <Page title={t.dashboard} badge={latest && <Badge>{t.scope[latest.scope]}</Badge>} actions={<Devices />}>
      <Notices chat={chat} />
      {latest ? (
        <div className={styles.dashboard} data-stale={stale}>
          <Figures snapshots={snapshots} />
          <Approvals snapshot={latest} />
          <Runs snapshot={latest} />
          <Nodes snapshots={snapshots} />
        </div>
      ) : (
        <Loading />
      )}
    </Page>
  );
}
