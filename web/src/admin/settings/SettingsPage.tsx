import { KeyRound } from "lucide-react";
import { api, data, type Schemas } from "../../api/client";
import { useAction } from "../../api/queries";
import { useSession } from "../../shell/session";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Confirm";
import { Empty } from "../../ui/Empty";
import { formatTime } from "../../ui/format";
import { Page, Section } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Name, Table, type Column } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { useOverlay } from "../shared/useOverlay";
import { NewKeyDialog, ShownOnceDialog } from "./KeyDialogs";
import { t } from "./text";

type Key = Schemas["ApiKey"];

const TENANT: Column<Key> = { title: t.tenant, cell: (key) => key.tenant_key };
const COLUMNS: Column<Key>[] = [
  { title: t.name, cell: (key) => <Name icon={KeyRound} title={key.name} hint={key.key_hint} /> },
  { title: t.role, cell: (key) => t.roles[key.role] },
  TENANT,
  {
    title: t.status,
    cell: ({ status }) => <Badge tone={status === "active" ? "good" : "neutral"}>{t.statuses[status]}</Badge>,
  },
  { title: t.created, cell: (key) => formatTime(key.created_at) },
];

export default function SettingsPage() {
  const { isOperator } = useSession();
  const { overlay, open, close } = useOverlay();
  const revoke = useAction(
    (key_id: string) => api.DELETE("/api-keys/{key_id}", { params: { path: { key_id } } }),
    t.revoked,
  );
  const show = ({ key = "" }: Key) => open(<ShownOnceDialog text={key} onClose={close} />);
  const askToRevoke = ({ id, name }: Key) =>
    open(
      <Confirm
        title={t.revokeTitle(name)}
        description={t.revokeHint}
        action={t.revoke}
        onConfirm={() => revoke.mutate(id)}
        onClose={close}
      />,
    );
  const add = <AddButton label={t.newKey} onClick={() => open(<NewKeyDialog onClose={close} onSaved={show} />)} />;
  const revokeButton = (key: Key) =>
    key.status === "active" && (
      <Button variant="outline" small onClick={() => askToRevoke(key)}>
        {t.revoke}
      </Button>
    );
  const columns = COLUMNS.filter((column) => isOperator || column !== TENANT);
  return (
    <Page title={t.settings} actions={add}>
      <Section title={t.keys} description={t.about}>
        <PagedList
          queryKey={["keys"]}
          load={(page, name_like) => data(api.GET("/api-keys", { params: { query: { page, name_like } } }))}
          search={t.searchKeys}
          empty={
            <Empty icon={KeyRound} title={t.noKeys} hint={t.noKeysHint}>
              {add}
            </Empty>
          }
        >
          {(keys) => <Table items={keys} columns={columns} actions={revokeButton} />}
        </PagedList>
      </Section>
      {overlay}
    </Page>
  );
}
