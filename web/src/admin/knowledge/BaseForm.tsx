import { useLocation } from "wouter";
import { api, data, type Schemas } from "../../api/client";
import { mergePatch } from "../../api/mergePatch";
import { Alert } from "../../ui/Alert";
import { NumberField, TextField } from "../../ui/fields";
import { Columns } from "../../ui/Page";
import { SelectField } from "../../ui/Select";
import { useModelOptions } from "../shared/choices";
import { DraftDialog, DraftForm } from "../shared/DraftForm";
import { useDraft, type Draft } from "../shared/useDraft";
import { BASES_PATH, inBase, type Base } from "./base";
import styles from "./knowledge.module.css";
import { t } from "./text";

type Spec = Schemas["KnowledgeSpec"];

const NONE = { value: "", label: t.none };

const specOf = ({ name, description, embedding_model, rerank_model, chunk_config }: Base): Spec => ({
  name,
  description,
  embedding_model,
  rerank_model,
  chunk_config,
});

/** What a document's chunks depend on. */
const recipe = ({ embedding_model, chunk_config }: Spec) =>
  [embedding_model, chunk_config?.chunk_size, chunk_config?.chunk_overlap].join();

export function NewBase({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const draft = useDraft<Spec>("new knowledge base", { name: "", rerank_model: "" });
  const [suggested = NONE] = useModelOptions("embedding");
  const body = { embedding_model: suggested.value, ...draft.values };
  return (
    <DraftDialog
      title={t.newBase}
      submit={t.create}
      draft={draft}
      save={() => data(api.POST("/knowledge-bases", { body }))}
      onSaved={({ id }) => navigate(`${BASES_PATH}/${id}`)}
      onClose={onClose}
    >
      <Fields draft={{ ...draft, values: body }} autoFocus />
    </DraftDialog>
  );
}

export function BaseSettings({ base }: { base: Base }) {
  const draft = useDraft(base.id, specOf(base));
  const save = () =>
    data(api.PATCH("/knowledge-bases/{kb_id}", { ...inBase(base.id), body: mergePatch(draft.before, draft.values) }));
  return (
    <div className={styles.settings}>
      <DraftForm draft={draft} save={save} valuesOf={specOf}>
        <Fields draft={draft} />
        {base.document_count > 0 && recipe(draft.before) !== recipe(draft.values) && (
          <Alert tone="accent">{t.reindexNotice}</Alert>
        )}
      </DraftForm>
    </div>
  );
}

function Fields({ draft: { values, bind }, autoFocus }: { draft: Draft<Spec>; autoFocus?: boolean }) {
  const embedders = useModelOptions("embedding");
  const rerankers = useModelOptions("rerank");
  return (
    <>
      <TextField {...bind("name")} label={t.name} required autoFocus={autoFocus} />
      <TextField {...bind("description")} label={t.description} rows={2} />
      <SelectField
        {...bind("embedding_model")}
        value={values.embedding_model}
        label={t.embeddingModel}
        hint={embedders.length > 0 ? t.embeddingHint : t.noEmbeddingHint}
        options={[NONE, ...embedders]}
      />
      {rerankers.length > 0 && (
        <SelectField
          {...bind("rerank_model")}
          label={t.rerankModel}
          hint={t.rerankHint}
          options={[NONE, ...rerankers]}
        />
      )}
      <Columns>
        <NumberField {...bind("chunk_config.chunk_size")} label={t.chunkSize} hint={t.inCharacters} placeholder="512" />
        <NumberField
          {...bind("chunk_config.chunk_overlap")}
          label={t.chunkOverlap}
          hint={t.overlapHint}
          placeholder="50"
        />
      </Columns>
    </>
  );
}
