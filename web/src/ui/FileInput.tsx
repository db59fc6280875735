import type { Ref } from "react";

interface FileInputProps {
  ref: Ref<HTMLInputElement>;
  accept?: string;
  onFiles: (files: File[]) => void;
}

/** It is not shown. Its `click()` opens the browser's picker. */
export function FileInput({ onFiles, ...input }: FileInputProps) {
  return (
    <input
      {...input}
      type="file"
      multiple
      hidden
      onChange={({ target }) => {
        onFiles(Array.from(target.files ?? []));
        target.value = ""; // so that the same file can be picked again
      }}
    />
  );
}
