import { FileText, ScanSearch, SearchX } from "lucide-react";
import { useState } from "react";
import { api, data, type Schemas } from "../../api/client";
import { Alert } from "../../ui/Alert";
import { Badge } from "../../ui/Badge";
import { LinkButton } from "../../ui/Button";
import { Empty } from "../../ui/Empty";
import { NumberField, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { formatDuration } from "../../ui/format";
import { Columns } from "../../ui/Page";
import { SelectField } from "../../ui/Select";
import { useFields } from "../../ui/useFields";
import { BASES_PATH, embeds, inBase, type Base } from "./base";
import styles from "./knowledge.module.css";
import { t } from "./text";

type Mode = keyof typeof t.modes;

export function Retrieval({ base }: { base: Base }) {
  const { values, bind } = useFields<Schemas["KnowledgeQuery"]>({ query: "" });
  const [mode, setMode] = useState<Mode>("auto");
  const [found, setFound] = useState<Schemas["Retrieval"]>();

  async function search() {
    setFound(undefined);
    const body = { ...values, search_type: mode === "auto" ? undefined : mode };
    setFound(await data(api.POST("/knowledge-bases/{kb_id}/retrieve", { ...inBase(base.id), body })));
  }

  if (base.document_count === 0) {
    return (
      <Empty icon={ScanSearch} title={t.nothingToSearch} hint={t.noDocuments}>
        <LinkButton href={`${BASES_PATH}/${base.id}`}>{t.documents}</LinkButton>
      </Empty>
    );
  }
  return (
    <div className={styles.retrieval}>
      <Form onSubmit={search} submit={t.search}>
        <TextField {...bind("query")} label={t.query} placeholder={t.queryPlaceholder} required />
        <SelectField
          name="search_type"
          label={t.mode}
          hint={!embeds(base) && t.needsEmbedding}
          value={mode}
          onChange={setMode}
          options={(["auto", ...base.search_types] as Mode[]).map((value) => ({
            value,
            label: t.modes[value],
            hint: t.modeHints[value],
          }))}
        />
        <Columns>
          <NumberField {...bind("top_k")} label={t.topK} placeholder="5" />
          <NumberField {...bind("score_threshold")} label={t.threshold} placeholder="0" />
        </Columns>
      </Form>
      <section aria-live="polite">
        {found ? <Results found={found} /> : <Empty icon={ScanSearch} title={t.untested} hint={t.untestedHint} />}
      </section>
    </div>
  );
}

function Results({ found }: { found: Schemas["Retrieval"] }) {
  return (
    <>
      <header>
        <strong>{t.resultCount(found.total)}</strong>
        <Badge>{t.modes[found.search_type as Mode]}</Badge>
        {formatDuration(found.query_embedding_ms + found.search_ms)}
      </header>
      {found.notice && <Alert tone="warning">{found.notice}</Alert>}
      {found.total === 0 && <Empty icon={SearchX} title={t.nothingFound} hint={t.nothingFoundHint} />}
      {found.results.map(({ chunk_id, document_name, content, score, metadata: { page, section } }) => (
        <article key={chunk_id} className={styles.result}>
          <header>
            <FileText />
            <p>
              <strong>{document_name}</strong>
              {typeof page === "number" && <span>{t.page(page)}</span>}
              {typeof section === "string" && <span>{section}</span>}
            </p>
            <Badge tone="accent">
              {t.score} {score.toFixed(2)}
            </Badge>
          </header>
          <p>{content}</p>
        </article>
      ))}
    </>
  );
}
