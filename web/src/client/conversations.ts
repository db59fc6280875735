import type { Api } from "./api";
import { compareText, Store, type Paging } from "./store";
import type { Conversation } from "./wire";

/** The user's conversations, the last used first: pages from the Chat API under changes from the socket. */
export class Conversations extends Store<Paging & { items: readonly Conversation[]; changes: number }> {
  readonly #api: Api;
  /** What the socket has reported since the last reload, which no page may undo. Null is a deletion. */
  readonly #changes = new Map<string, Conversation | null>();
  #latestLoad = 0;

  constructor(api: Api) {
    super({ items: [], changes: 0, status: "loading", nextCursor: null });
    this.#api = api;
  }

  /** Starts again from the first page, after changes were missed. */
  reload(): Promise<void> {
    this.#changes.clear();
    this.set({ nextCursor: null });
    return this.loadMore();
  }

  /** Loads the next page, or the one that failed. */
  async loadMore(): Promise<void> {
    const load = ++this.#latestLoad;
    const cursor = this.state.nextCursor;
    this.set({ status: "loading" });
    const page = await this.#api.conversations(cursor).catch(() => null);
    if (load !== this.#latestLoad) return;
    if (!page) return this.set({ status: "failed" });
    const items = this.#withChanges([...(cursor ? this.state.items : []), ...page.sessions]);
    this.set({ items, status: "ready", nextCursor: page.nextCursor });
  }

  change(id: string, conversation: Conversation | null): void {
    this.#changes.set(id, conversation);
    this.set({ items: this.#withChanges(this.state.items), changes: this.state.changes + 1 });
  }

  #withChanges(items: readonly Conversation[]): Conversation[] {
    const byId = new Map([...items.map((item) => [item.id, item] as const), ...this.#changes]);
    return [...byId.values()].filter((item) => item !== null).sort((a, b) => compareText(b.updatedAt, a.updatedAt));
  }
}
