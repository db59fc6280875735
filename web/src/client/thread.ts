import { hasCode, type Api } from "./api";
import { fold, hasEnded, newer, runsFromHistory, type Run } from "./run";
import { compareText, Store, type Paging } from "./store";
import { ErrorCode, type HistoryPage, type Message, type RunFrame } from "./wire";

interface ThreadState extends Paging {
  /** Null on the start page. */
  conversationId: string | null;
  /** Oldest first. */
  runs: readonly Run[];
  /** The conversations, open or not, in which the stream has shown a run and not yet its end. */
  busy: ReadonlySet<string>;
}

/** The runs of the open conversation: its history, merged with the stream. */
export class Thread extends Store<ThreadState> {
  readonly #api: Api;
  readonly #onMissing: (conversationId: string) => void;
  /** The unfinished runs of every conversation, since any may be opened in mid-answer. */
  readonly #active = new Map<string, Run>();
  /** An answer that began the last page. Its prompt ends the next. */
  #leftOver: Message[] = [];
  #latestLoad = 0;

  constructor(api: Api, onMissing: (conversationId: string) => void) {
    super({ conversationId: null, runs: [], busy: new Set(), status: "ready", nextCursor: null });
    this.#api = api;
    this.#onMissing = onMissing;
  }

  open(conversationId: string | null): Promise<void> {
    const runs = [...this.#active.values()].filter((run) => run.conversationId === conversationId);
    this.set({ conversationId, runs: inOrder(runs) });
    return this.reload();
  }

  /** Starts again from the newest page, after events were missed. */
  reload(): Promise<void> {
    this.set({ nextCursor: null });
    return this.loadMore();
  }

  /** Loads the next older page, or the one that failed. */
  async loadMore(): Promise<void> {
    const load = ++this.#latestLoad;
    const { conversationId, nextCursor } = this.state;
    if (conversationId === null) return this.set({ status: "ready" });
    this.set({ status: "loading" });
    try {
      const page = await this.#api.history(conversationId, nextCursor);
      if (load === this.#latestLoad) this.#merge(conversationId, page, nextCursor === null);
    } catch (error) {
      if (load !== this.#latestLoad) return;
      this.set({ status: "failed" });
      if (hasCode(error, ErrorCode.notFound)) this.#onMissing(conversationId);
    }
  }

  /** Folds a frame into its run. Returns that run if this is the first that is seen of it, and it has not ended. */
  apply(frame: RunFrame): Run | undefined {
    const { conversationId, runs } = this.state;
    const shown = frame.conversation_id === conversationId;
    const index = shown ? runs.findLastIndex((run) => run.id === frame.run_id) : -1;
    const held = runs[index] ?? this.#active.get(frame.run_id);
    const run = fold(held, frame);
    if (!run || run === held) return;

    if (hasEnded(run)) this.#retire(run);
    else this.#track(run);
    if (shown) this.set({ runs: index < 0 ? inOrder([...runs, run]) : runs.with(index, run) });
    return held || hasEnded(run) ? undefined : run;
  }

  /** Drops what is held for a conversation that is gone. */
  forget(conversationId: string): void {
    for (const run of this.#active.values()) if (run.conversationId === conversationId) this.#retire(run);
  }

  #track(run: Run): void {
    this.#active.set(run.id, run);
    if (!this.state.busy.has(run.conversationId)) this.#updateBusy();
  }

  #retire(run: Run): void {
    if (this.#active.delete(run.id)) this.#updateBusy();
  }

  #updateBusy(): void {
    this.set({ busy: new Set(Array.from(this.#active.values(), (run) => run.conversationId)) });
  }

  #merge(conversationId: string, page: HistoryPage, isNewest: boolean): void {
    const messages = [...page.messages, ...(isNewest ? [] : this.#leftOver)];
    this.#leftOver = messages.slice(0, 1).filter((message) => message.role === "assistant");
    const stored = runsFromHistory(conversationId, messages);

    const held = new Map(this.state.runs.map((run) => [run.id, run]));
    const merged = stored.map((run) => newer(held.get(run.id), run));
    for (const run of merged) {
      held.delete(run.id);
      if (hasEnded(run)) this.#retire(run);
    }
    if (isNewest) {
      // What is older than the newest page may have a gap after it, so it is left to be paged in again.
      // Only a run that is still going stays, and none can be if a later one has completed.
      const overtaken = stored.some((run) => run.status === "completed");
      for (const run of held.values()) {
        if (run.createdAt < (stored[0]?.createdAt ?? "") && (overtaken || hasEnded(run))) {
          held.delete(run.id);
          this.#retire(run);
        }
      }
    }
    this.set({ runs: inOrder([...merged, ...held.values()]), status: "ready", nextCursor: page.nextCursor });
  }
}

function inOrder(runs: Run[]): Run[] {
  return runs.sort((a, b) => compareText(a.createdAt, b.createdAt));
}
