import { BookOpen } from "lucide-react";
import { useState } from "react";
import { useRoute } from "wouter";
import { api, data } from "../../api/client";
import { Badge } from "../../ui/Badge";
import { Empty } from "../../ui/Empty";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Card, Cards } from "../../ui/Table";
import { AddButton } from "../shared/AddButton";
import { BASES_PATH, embeds } from "./base";
import { NewBase } from "./BaseForm";
import { BaseMenu } from "./BaseMenu";
import { BasePage } from "./BasePage";
import { t } from "./text";

export default function KnowledgePage() {
  const [, at] = useRoute(`${BASES_PATH}/:id/:tab?`);
  return at ? <BasePage key={at.id} id={at.id} tab={at.tab} /> : <BaseList />;
}

function BaseList() {
  const [creating, setCreating] = useState(false);
  const create = <AddButton label={t.newBase} onClick={() => setCreating(true)} />;
  return (
    <Page title={t.bases} description={t.about} actions={create}>
      <PagedList
        queryKey={["knowledge-bases"]}
        load={(page, name_like) => data(api.GET("/knowledge-bases", { params: { query: { page, name_like } } }))}
        search={t.searchBases}
        empty={
          <Empty icon={BookOpen} title={t.noBases} hint={t.noBasesHint}>
            {create}
          </Empty>
        }
      >
        {(bases) => (
          <Cards>
            {bases.map((base) => (
              <Card
                key={base.id}
                icon={BookOpen}
                title={base.name}
                hint={base.description}
                href={`${BASES_PATH}/${base.id}`}
                actions={<BaseMenu base={base} />}
              >
                <Badge tone={embeds(base) ? "accent" : "neutral"}>
                  {embeds(base) ? t.hybridSearch : t.keywordOnly}
                </Badge>
                {t.documentCount(base.document_count)} · {t.chunkCount(base.chunk_count)}
              </Card>
            ))}
          </Cards>
        )}
      </PagedList>
      {creating && <NewBase onClose={() => setCreating(false)} />}
    </Page>
  );
}
