import { useQueryClient } from "@tanstack/react-query";
import { FileText, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, data, type Schemas } from "../../api/client";
import { useAction } from "../../api/queries";
import { useFrames } from "../../shell/session";
import { Badge } from "../../ui/Badge";
import { IconButton } from "../../ui/Button";
import { Confirm } from "../../ui/Confirm";
import { formatBytes, formatNumber, formatTime } from "../../ui/format";
import { PagedList } from "../../ui/PagedList";
import { Name, Table, type Column } from "../../ui/Table";
import styles from "./knowledge.module.css";
import { t } from "./text";
import { Uploader } from "./Uploader";

type Document = Schemas["Document"];

const isProcessing = (document: Document) => document.status === "processing";

const PAGES_NAMED = 12;
const abridge = (pages: number[]) => pages.slice(0, PAGES_NAMED).join(", ") + (pages.length > PAGES_NAMED ? "…" : "");

const COLUMNS: Column<Document>[] = [
  {
    title: t.name,
    cell: ({ filename, file_size, page_count }) => (
      <Name
        icon={FileText}
        title={filename}
        hint={formatBytes(file_size) + (page_count > 0 ? ` · ${t.pageCount(page_count)}` : "")}
      />
    ),
  },
  { title: t.status, cell: (document) => <Status document={document} /> },
  { title: t.chunks, cell: ({ chunk_count }) => (chunk_count > 0 ? formatNumber(chunk_count) : "–") },
  { title: t.uploaded, cell: ({ created_at }) => formatTime(created_at) },
];

export function Documents({ base }: { base: string }) {
  const queries = useQueryClient();
  // Below the key of its base, whose counts change with it.
  const queryKey = ["detail", base, "documents"];
  const refresh = () => void queries.invalidateQueries({ queryKey: ["detail", base] });
  // Frames reach only a document's uploader. Other admins see it move by the list's polling.
  useFrames(
    "document.progress",
    (frame) => {
      const news = frame.data as Document;
      if (news.knowledge_base_id !== base) return;
      queries.setQueriesData<{ items: Document[] }>(
        { queryKey },
        (page) =>
          page && { ...page, items: page.items.map((held) => (held.id === news.id ? { ...held, ...news } : held)) },
      );
      if (news.stage === "queued" || !isProcessing(news)) refresh();
    },
    refresh,
  );

  return (
    <Uploader base={base} onUploaded={refresh}>
      <PagedList
        queryKey={queryKey}
        load={(page, filename_like) =>
          data(
            api.GET("/knowledge-bases/{kb_id}/documents", {
              params: { path: { kb_id: base }, query: { page, filename_like } },
            }),
          )
        }
        search={t.searchDocuments}
        changing={isProcessing}
        empty={<p className={styles.first}>{t.noDocuments}</p>}
      >
        {(documents) => <Table items={documents} columns={COLUMNS} actions={(one) => <Actions document={one} />} />}
      </PagedList>
    </Uploader>
  );
}

function Status({ document }: { document: Document }) {
  const { status, stage, progress, error, pages_without_text } = document;
  if (status === "completed") {
    return (
      <>
        <Badge tone="good">{t.ready}</Badge>
        {pages_without_text.length > 0 && (
          <div className={styles.failure}>{t.textless(abridge(pages_without_text))}</div>
        )}
      </>
    );
  }
  return isProcessing(document) ? (
    <label className={styles.progress}>
      {t.stages[stage]} · {progress}%
      <progress max={100} value={progress} />
    </label>
  ) : (
    <div className={styles.failure}>
      <Badge tone="danger">{t.failed}</Badge>
      {error?.message}
    </div>
  );
}

function Actions({ document }: { document: Document }) {
  const [deleting, setDeleting] = useState(false);
  const at = { params: { path: { kb_id: document.knowledge_base_id, doc_id: document.id } } };
  const reindex = useAction(
    () => api.POST("/knowledge-bases/{kb_id}/documents/{doc_id}/actions/reindex", at),
    t.reindexing,
  );
  const remove = useAction(() => api.DELETE("/knowledge-bases/{kb_id}/documents/{doc_id}", at), t.deleted);
  return (
    <>
      <IconButton
        label={t.reindex}
        disabled={isProcessing(document)}
        busy={reindex.isPending}
        onClick={() => reindex.mutate()}
      >
        <RefreshCw />
      </IconButton>
      <IconButton label={t.delete} busy={remove.isPending} onClick={() => setDeleting(true)}>
        <Trash2 />
      </IconButton>
      {deleting && (
        <Confirm
          title={t.deleteTitle(document.filename)}
          description={t.deleteDocumentHint}
          action={t.delete}
          onConfirm={() => remove.mutate()}
          onClose={() => setDeleting(false)}
        />
      )}
    </>
  );
}
