import { api, data, type Schemas } from "../../api/client";
import { useSession } from "../../shell/session";
import { Alert } from "../../ui/Alert";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { SwitchField, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { SelectField } from "../../ui/Select";
import { Advanced, DraftDialog } from "../shared/DraftForm";
import styles from "../shared/shared.module.css";
import { useDraft } from "../shared/useDraft";
import { t } from "./text";

type Key = Schemas["ApiKey"];

const NEW: Pick<Key, "name" | "role" | "tenant_key"> & { mine: boolean } = {
  name: "",
  role: "user",
  tenant_key: "",
  mine: false,
};

export function NewKeyDialog(dialog: { onClose: () => void; onSaved: (key: Key) => void }) {
  const { tenant, openId, isOperator } = useSession();
  const draft = useDraft("new key", NEW);
  const { bind } = draft;
  const { mine, ...key } = draft.values;
  const isOwnTenant = [tenant, ""].includes(key.tenant_key.trim());
  const roles = [
    { value: "user", label: t.roles.user, hint: t.roleHints.user },
    { value: "admin", label: t.roles.admin, hint: isOperator && isOwnTenant ? t.operatorHint : t.roleHints.admin },
  ] as const;
  const save = () => data(api.POST("/api-keys", { body: { ...key, open_id: mine && isOwnTenant ? openId : "" } }));
  return (
    <DraftDialog {...dialog} title={t.newKey} submit={t.create} draft={draft} save={save}>
      <TextField {...bind("name")} label={t.name} hint={t.nameHint} required />
      <SelectField
        {...bind("role")}
        label={t.role}
        options={roles}
        hint={roles.find(({ value }) => value === key.role)?.hint}
      />
      {isOwnTenant && <SwitchField {...bind("mine")} label={t.mine} hint={t.mineHint} />}
      {isOperator && (
        <Advanced>
          <TextField {...bind("tenant_key")} label={t.tenant} hint={t.tenantHint} placeholder={tenant} />
        </Advanced>
      )}
    </DraftDialog>
  );
}

export function ShownOnceDialog({ text, onClose }: { text: string; onClose: () => void }) {
  return (
    <Dialog title={t.ready} onClose={onClose}>
      <Form submit={t.done} onSubmit={() => Promise.resolve(onClose())}>
        <div className={styles.secret}>
          <code>{text}</code>
          <CopyButton text={text} />
        </div>
        <Alert tone="warning">{t.once}</Alert>
      </Form>
    </Dialog>
  );
}
