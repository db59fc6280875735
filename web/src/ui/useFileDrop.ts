import { useState, type DragEvent } from "react";

/** Returns the props of an element that takes dropped files. It has `data-dropping` while some are held over it. */
export function useFileDrop(onFiles: (files: File[]) => void) {
  const [dropping, setDropping] = useState(false);
  const withFiles = (handle: (event: DragEvent) => void) => (event: DragEvent) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event);
  };
  return {
    "data-dropping": dropping || undefined,
    onDragOver: withFiles(() => setDropping(true)),
    onDragLeave: withFiles((event) => setDropping(event.currentTarget.contains(event.relatedTarget as Node | null))),
    onDrop: withFiles((event) => {
      setDropping(false);
      onFiles(Array.from(event.dataTransfer.files));
    }),
  };
}
