import type { Problem } from "./problem";
import type { Shelf } from "./shelf";
import { Store } from "./store";
import { MAX_FILES, MAX_FRAME_BYTES, MAX_TEXT_BYTES, type Attachment, type Upload } from "./wire";

const START_PAGE = "new";
/** More than the JSON around a frame's text, or around one of its files, takes. */
const FRAMING_BYTES = 1024;

export interface Draft {
  text: string;
  files: readonly Upload[];
}

export const EMPTY_DRAFT: Draft = { text: "", files: [] };

/** Files are too large for the storage. Here they outlast a sign-in, though not a reload. */
export const heldFiles = new Map<string, readonly Upload[]>();

/**
 * What has been written and not sent, for each conversation; the state is that of the open one.
 * Text is kept twice: for this tab, so that tabs do not overwrite each other, and for the browser, to outlive the tab.
 */
export class Drafts extends Store<Draft> {
  readonly #tab: Shelf;
  readonly #browser: Shelf;
  #key = START_PAGE;

  constructor(tab: Shelf, browser: Shelf) {
    super(EMPTY_DRAFT);
    this.#tab = tab;
    this.#browser = browser;
    this.open(null);
  }

  open(conversationId: string | null): void {
    const key = (this.#key = conversationId ?? START_PAGE);
    const text = this.#tab.get(key) ?? this.#browser.get(key) ?? "";
    this.set({ text, files: heldFiles.get(this.#tab.fullName(key)) ?? [] });
  }

  write(text: string): void {
    this.#tab.put(this.#key, text);
    this.#browser.put(this.#key, text);
    this.set({ text });
  }

  holdFiles(files: readonly Upload[]): void {
    heldFiles.set(this.#tab.fullName(this.#key), files);
    this.set({ files });
  }

  /** Puts text ahead of the open draft's, and files after its files. */
  restore({ text, files }: Draft): void {
    if (text) this.write([text, this.state.text].filter(Boolean).join("\n\n"));
    this.holdFiles([...this.state.files, ...files]);
  }

  /** Empties the open draft and returns it. */
  take(): Draft {
    const draft = this.state;
    if (draft.text) this.write("");
    this.holdFiles([]);
    return draft;
  }
}

/** Says why a prompt is more than the server takes, if it is. */
export function excess(text: string, files: readonly Attachment[]): Problem | null {
  if (new Blob([text]).size > MAX_TEXT_BYTES) return { kind: "too-large" };
  const withoutFiles = new Blob([JSON.stringify(text)]).size + FRAMING_BYTES;
  const bytes = files.reduce((sum, { size }) => sum + (size * 4) / 3 + FRAMING_BYTES, withoutFiles);
  return files.length > MAX_FILES || bytes > MAX_FRAME_BYTES ? { kind: "files-too-large" } : null;
}
