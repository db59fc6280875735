import { useLocation } from "wouter";
import { api, data } from "../../api/client";
import { Page } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { Detail } from "../shared/Detail";
import { BASES_PATH, inBase } from "./base";
import { BaseSettings } from "./BaseForm";
import { BaseMenu } from "./BaseMenu";
import { Documents } from "./Documents";
import { Retrieval } from "./Retrieval";
import { t } from "./text";

const PARENT = { title: t.bases, href: BASES_PATH };

export function BasePage({ id, tab = "documents" }: { id: string; tab?: string }) {
  const [, navigate] = useLocation();
  return (
    <Detail id={id} parent={PARENT} load={() => data(api.GET("/knowledge-bases/{kb_id}", inBase(id)))}>
      {(base) => (
        <Page title={base.name} description={base.description} parent={PARENT} actions={<BaseMenu base={base} />}>
          <Tabs
            value={tab}
            onChange={(next) => navigate(`${BASES_PATH}/${id}/${next}`, { replace: true })}
            tabs={[
              { value: "documents", label: t.documents, content: <Documents base={id} /> },
              { value: "retrieval", label: t.retrieval, content: <Retrieval base={base} /> },
              { value: "settings", label: t.settings, content: <BaseSettings base={base} /> },
            ]}
          />
        </Page>
      )}
    </Detail>
  );
}
