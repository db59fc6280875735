import { FileText, X } from "lucide-react";
import type { Attachment } from "../client/wire";
import { formatBytes } from "../ui/format";
import styles from "./ChatView.module.css";
import { t } from "./text";

export function Files({ files, onRemove }: { files: readonly Attachment[]; onRemove?: (index: number) => void }) {
  if (files.length === 0) return null;
  return (
    <ul className={styles.files} aria-label={t.attachments}>
      {files.map(({ name, size }, i) => (
        <li key={i}>
          <FileText />
          <span title={name}>{name}</span>
          <small>{formatBytes(size)}</small>
          {onRemove && (
            <button type="button" aria-label={t.removeFile(name)} onClick={() => onRemove(i)}>
              <X />
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
