import { CircleAlert, Clock, CloudUpload, X } from "lucide-react";
import { useRef, type ReactNode } from "react";
import { Button, IconButton } from "../../ui/Button";
import { FileInput } from "../../ui/FileInput";
import { Spinner } from "../../ui/Spinner";
import { useFileDrop } from "../../ui/useFileDrop";
import { useField } from "../../ui/useStore";
import styles from "./knowledge.module.css";
import { t } from "./text";
import { uploads, type Upload } from "./uploads";

const ACCEPTED = ".pdf,.docx,.md,.markdown,.txt,.html,.htm,.csv,.tsv";

interface UploaderProps {
  base: string;
  onUploaded: () => void;
  /** Files can be dropped on these too. */
  children: ReactNode;
}

export function Uploader({ base, onUploaded, children }: UploaderProps) {
  const picker = useRef<HTMLInputElement>(null);
  const add = (files: File[]) => uploads.add(base, files, onUploaded);
  const own = useField(uploads, "all").filter((upload) => upload.base === base);

  return (
    <div className={styles.uploader} {...useFileDrop(add)}>
      <div className={styles.drop}>
        <CloudUpload className="emblem" />
        <p>
          <strong>{t.drop}</strong>
          {t.dropHint}
        </p>
        <Button variant="outline" onClick={() => picker.current?.click()}>
          {t.chooseFiles}
        </Button>
        <FileInput ref={picker} accept={ACCEPTED} onFiles={add} />
      </div>
      {own.length > 0 && (
        <ul className={styles.uploads} aria-label={t.uploads}>
          {own.map((upload) => (
            <UploadRow key={upload.id} upload={upload} />
          ))}
        </ul>
      )}
      {children}
    </div>
  );
}

function UploadRow({ upload: { id, file, status, error, passing } }: { upload: Upload }) {
  const failed = status === "failed";
  return (
    <li data-status={status}>
      {failed ? <CircleAlert /> : status === "sending" ? <Spinner label={t.uploading} /> : <Clock />}
      <p role={failed ? "alert" : undefined}>
        <strong>{file.name}</strong>
        {failed ? error : status === "sending" ? t.uploading : t.waiting}
      </p>
      {failed && passing && (
        <Button variant="outline" small onClick={() => uploads.retry(id)}>
          {t.retry}
        </Button>
      )}
      {status !== "sending" && (
        <IconButton label={failed ? t.dismiss : t.cancel} onClick={() => uploads.remove(id)}>
          <X />
        </IconButton>
      )}
    </li>
  );
}
