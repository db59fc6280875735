import { hasCode, type Api } from "./api";
import type { DropReason } from "./connection";
import type { Conversations } from "./conversations";
import { Drafts, EMPTY_DRAFT, excess, type Draft } from "./drafts";
import type { Link } from "./link";
import { Outbox } from "./outbox";
import { problemOf, type Problem } from "./problem";
import type { Run } from "./run";
import { Shelf } from "./shelf";
import { Store } from "./store";
import { Thread } from "./thread";
import { ErrorCode, type Frame, type RunFrame, type Upload } from "./wire";

export interface ChatOptions {
  api: Api;
  link: Link;
  conversations: Conversations;
  /** Begins its keys in the storages, which keeps the unsent text of each chat on a page apart. */
  name: string;
  /** Keeps one user's unsent text from another who signs in here. */
  user: string;
  tabStorage: Storage;
  browserStorage: Storage;
  /** Whether its idle start page opens a run that begins elsewhere. */
  follows: boolean;
  /** The chat has opened a conversation, or the start page, of its own accord. */
  onNavigate?: (conversationId: string | null) => void;
}

interface ChatState {
  notice: Problem | null;
}

/** One user's chat: routes the frames of the socket to the stores that a view watches. */
export class Chat extends Store<ChatState> {
  readonly conversations: Conversations;
  readonly thread: Thread;
  readonly drafts: Drafts;
  readonly outbox: Outbox;
  readonly link: Link;
  readonly #options: ChatOptions;

  constructor(options: ChatOptions) {
    super({ notice: null });
    const { api, user, tabStorage, browserStorage } = options;
    const shelf = (storage: Storage, name: string) => new Shelf(storage, `${options.name}.${name}.${user}.`);
    this.#options = options;
    this.link = options.link;
    this.conversations = options.conversations;
    this.thread = new Thread(api, (id) => this.#forget(id));
    this.drafts = new Drafts(shelf(tabStorage, "draft"), shelf(browserStorage, "draft"));
    this.outbox = new Outbox(shelf(browserStorage, "outbox"), (frame) => this.link.connection.send(frame));
  }

  /** Takes the link's frames until the returned function is called. */
  attach(): () => void {
    return this.link.listen({
      onOpen: (resumed) => this.#connected(resumed),
      onFrame: (frame) => this.#receive(frame),
      onDrop: (reason) => this.#dropped(reason),
    });
  }

  /** Shows a conversation, or with null the start page. */
  open(conversationId: string | null): void {
    if (conversationId === this.thread.state.conversationId) return;
    this.dismissNotice();
    this.drafts.open(conversationId);
    void this.thread.open(conversationId);
  }

  /** Sends the draft: to the agent, or else to whoever answered last in its conversation. */
  send(agentId?: string): void {
    const draft = this.drafts.state;
    if (!draft.text.trim()) return;
    const { conversationId } = this.thread.state;
    const notice = excess(draft.text, draft.files);
    this.set({ notice });
    if (!notice) this.outbox.add(conversationId, this.drafts.take(), agentId);
  }

  /** Adds files to the draft, unless they would not fit in a prompt with it. */
  async addFiles(files: readonly File[]): Promise<void> {
    const { text, files: held } = this.drafts.state;
    const notice = excess(text, [...held, ...files]);
    this.set({ notice });
    if (notice) return;
    try {
      this.drafts.restore({ text: "", files: await Promise.all(files.map(read)) });
    } catch {
      this.set({ notice: { kind: "unreadable" } });
    }
  }

  /** Moves a refused prompt back into the draft. */
  edit(key: string): void {
    this.drafts.restore(this.outbox.remove(key) ?? EMPTY_DRAFT);
  }

  async cancel(run: Run): Promise<void> {
    try {
      await this.#options.api.cancel(run.conversationId, run.id);
    } catch (error) {
      this.set({ notice: problemOf(error) });
    }
  }

  /**
   * Answers an approval, and reports whether it is settled, perhaps by another device. The stream then says how.
   * It goes over HTTP because a frame that is lost gets no reply.
   */
  async decide(approvalId: string, allow: boolean, answers: Record<string, string>): Promise<boolean> {
    try {
      await this.#options.api.decide(approvalId, allow, answers);
      this.dismissNotice();
      return true;
    } catch (error) {
      const late = hasCode(error, ErrorCode.conflict);
      this.set({ notice: late ? { kind: "settled" } : problemOf(error) });
      return late;
    }
  }

  async remove(conversationId: string): Promise<void> {
    try {
      await this.#options.api.remove(conversationId);
    } catch (error) {
      if (!hasCode(error, ErrorCode.notFound)) return this.set({ notice: problemOf(error) });
    }
    this.#forget(conversationId);
    this.dismissNotice();
  }

  dismissNotice(): void {
    this.set({ notice: null });
  }

  #connected(resumed: boolean): void {
    // What was loaded before the socket opened may have changed in between.
    for (const list of [this.conversations, this.thread]) {
      if (!resumed) void list.reload();
      else if (list.state.status === "failed") void list.loadMore();
    }
    this.outbox.resend();
  }

  #dropped(reason: DropReason): void {
    if (reason !== "too-large") return;
    for (const { key } of this.outbox.state.prompts) this.outbox.refuse(key, { kind: "too-large" });
  }

  #receive(frame: Frame): void {
    if (frame.type.startsWith("workflow.")) return;
    if ("run_id" in frame) return this.#receiveRun(frame);
    switch (frame.type) {
      case "conversation.created":
      case "conversation.updated": {
        const { id, title, updated_at: updatedAt, active_run_id: activeRunId, agent_id: agentId } = frame.data;
        return this.conversations.change(id, { id, title, updatedAt, activeRunId, agentId: agentId ?? undefined });
      }
      case "conversation.deleted":
        return this.#forget(frame.data.id);
      case "chat.error":
        return this.outbox.refuse(frame.request_id ?? "", { kind: "refused", ...frame.data });
      case "resync":
        void this.conversations.reload();
        void this.thread.reload();
    }
  }

  #receiveRun(frame: RunFrame): void {
    const begun = this.thread.apply(frame);
    const own = this.outbox.acknowledge(frame.request_id ?? "", frame.conversation_id);
    if (this.thread.state.conversationId !== null) return;
    // The start page goes to the conversation that it began, or while it is idle to one that is active elsewhere.
    if (own?.conversationId === null) this.#moveTo(frame.conversation_id, this.drafts.take());
    else if (begun && !own && this.#options.follows && this.#isIdle(begun))
      this.#moveTo(frame.conversation_id, EMPTY_DRAFT);
  }

  /** Whether the start page holds nothing but perhaps a copy of the draft that another tab has just sent. */
  #isIdle(begun: Run): boolean {
    const waiting = this.outbox.state.prompts.some((prompt) => prompt.conversationId === null);
    const { text, files } = this.drafts.state;
    return !waiting && files.length === 0 && ["", begun.prompt].includes(text);
  }

  /** Handles a conversation that is gone. What was written for it moves to the start page. */
  #forget(conversationId: string): void {
    this.conversations.change(conversationId, null);
    this.thread.forget(conversationId);
    this.outbox.forget(conversationId);
    if (conversationId !== this.thread.state.conversationId) return;
    this.#moveTo(null, this.drafts.take());
    this.set({ notice: { kind: "gone" } });
  }

  #moveTo(conversationId: string | null, draft: Draft): void {
    this.open(conversationId);
    this.drafts.restore(draft);
    this.#options.onNavigate?.(conversationId);
  }
}

function read(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = reject;
    reader.onload = () => {
      const url = reader.result as string;
      resolve({ name: file.name, size: file.size, base64: url.slice(url.lastIndexOf(",") + 1) });
    };
    reader.readAsDataURL(file);
  });
}
