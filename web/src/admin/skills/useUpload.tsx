import { useState } from "react";
import { useAction } from "../../api/queries";
import { hasCode } from "../../client/api";
import { ErrorCode } from "../../client/wire";
import { Confirm } from "../../ui/Confirm";
import { toast } from "../../ui/toast";
import { call } from "../shared/gateway";
import { t } from "./text";

/** Uploads zips. Render `question`, which asks before each that would replace a skill. */
export function useUpload() {
  const [clashes, setClashes] = useState<File[]>([]);
  const upload = useAction(async ({ file, overwrite = false }: { file: File; overwrite?: boolean }) => {
    try {
      await call("POST", `/skills/upload?overwrite=${String(overwrite)}`, file);
      toast.success(t.uploaded(file.name));
    } catch (error) {
      if (!hasCode(error, ErrorCode.conflict)) throw error;
      setClashes((others) => [...others, file]);
    }
  });
  const [file] = clashes;
  return {
    add: (files: File[]) => files.forEach((file) => upload.mutate({ file })),
    busy: upload.isPending,
    question: file && (
      <Confirm
        title={t.replaceTitle(file.name)}
        description={t.replaceHint}
        action={t.replace}
        onConfirm={() => upload.mutate({ file, overwrite: true })}
        onClose={() => setClashes(clashes.slice(1))}
      />
    ),
  };
}
