import type { Shelf } from "./shelf";
import { Store } from "./store";

const START_PAGE = "new";

/**
 * What has been typed and not sent, for each conversation; the state is that of the open one.
 * A draft is kept twice: for this tab, so that tabs do not overwrite each other, and for the browser, to outlive the tab.
 */
export class Drafts extends Store<{ text: string }> {
  readonly #tab: Shelf;
  readonly #browser: Shelf;
  #key = START_PAGE;

  constructor(tab: Shelf, browser: Shelf) {
    super({ text: "" });
    this.#tab = tab;
    this.#browser = browser;
    this.open(null);
  }

  open(conversationId: string | null): void {
    this.#key = conversationId ?? START_PAGE;
    this.set({ text: this.#tab.get(this.#key) ?? this.#browser.get(this.#key) ?? "" });
  }

  write(text: string): void {
    this.#tab.put(this.#key, text);
    this.#browser.put(this.#key, text);
    this.set({ text });
  }

  /** Puts text ahead of the open draft. */
  restore(text: string): void {
    if (text) this.write([text, this.state.text].filter(Boolean).join("\n\n"));
  }

  /** Empties the open draft and returns it. */
  take(): string {
    const { text } = this.state;
    if (text) this.write("");
    return text;
  }
}
