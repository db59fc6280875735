import type { Draft } from "./drafts";
import type { Problem } from "./problem";
import type { Shelf } from "./shelf";
import { Store } from "./store";
import { ErrorCode, type ClientFrame } from "./wire";

/** A prompt that the server has not acknowledged. */
export interface PendingPrompt extends Draft {
  /** Both its request id and its idempotency key. */
  key: string;
  /** Null if it starts a conversation. */
  conversationId: string | null;
  agentId?: string;
  writtenAt: number;
  refusal?: Problem;
}

/** Keeps prompts, across reloads, until they are acknowledged. Their keys make it safe to send them again. */
export class Outbox extends Store<{ prompts: readonly PendingPrompt[] }> {
  readonly #shelf: Shelf;
  readonly #send: (frame: ClientFrame) => void;

  constructor(shelf: Shelf, send: (frame: ClientFrame) => void) {
    const prompts = shelf.values().map((json) => JSON.parse(json) as PendingPrompt);
    super({ prompts: prompts.sort((a, b) => a.writtenAt - b.writtenAt) });
    this.#shelf = shelf;
    this.#send = send;
  }

  add(conversationId: string | null, draft: Draft, agentId?: string): void {
    this.submit({ ...draft, key: randomKey(), conversationId, agentId, writtenAt: Date.now() });
  }

  /** Sends a prompt, for the first time or after a refusal. */
  submit(prompt: PendingPrompt): void {
    this.#put({ ...prompt, refusal: undefined });
    // Only the first prompt of a new conversation goes. The rest wait to learn its id.
    if (prompt.conversationId !== null || this.#starters()[0]?.key === prompt.key) this.#send(frameOf(prompt));
  }

  /** Sends again, on a new connection, all that was not refused for good. */
  resend(): void {
    for (const prompt of this.state.prompts) {
      const { refusal } = prompt;
      if (!refusal || (refusal.kind === "refused" && refusal.code === ErrorCode.unavailable)) this.submit(prompt);
    }
  }

  /** Removes and returns the prompt that the server has stored, if it is here. */
  acknowledge(key: string, conversationId: string): PendingPrompt | undefined {
    const prompt = this.remove(key);
    if (prompt?.conversationId === null) for (const next of this.#starters()) this.submit({ ...next, conversationId });
    return prompt;
  }

  /** Marks the prompt, and those that wait for it, as refused. */
  refuse(key: string, refusal: Problem): void {
    const prompt = this.#find(key);
    if (!prompt) return;
    for (const refused of prompt.conversationId === null ? this.#starters() : [prompt]) {
      this.#put({ ...refused, refusal });
    }
  }

  /** Moves the prompts of a conversation that is gone to the start page, as refused. */
  forget(conversationId: string): void {
    for (const prompt of this.state.prompts) {
      if (prompt.conversationId === conversationId) {
        this.remove(prompt.key);
        this.#put({ ...prompt, key: randomKey(), conversationId: null, refusal: { kind: "gone" } });
      }
    }
  }

  remove(key: string): PendingPrompt | undefined {
    const prompt = this.#find(key);
    if (prompt) {
      this.#shelf.put(key, "");
      this.set({ prompts: this.state.prompts.filter((other) => other !== prompt) });
    }
    return prompt;
  }

  #find(key: string): PendingPrompt | undefined {
    return this.state.prompts.find((prompt) => prompt.key === key);
  }

  #starters(): PendingPrompt[] {
    return this.state.prompts.filter((prompt) => prompt.conversationId === null && !prompt.refusal);
  }

  #put(prompt: PendingPrompt): void {
    const { prompts } = this.state;
    const index = prompts.findIndex((other) => other.key === prompt.key);
    // Files are too large for the storage, so after a reload their prompt waits for the user.
    const kept = prompt.files.length > 0 ? { ...prompt, files: [], refusal: { kind: "files-lost" } } : prompt;
    this.#shelf.put(prompt.key, JSON.stringify(kept));
    this.set({ prompts: index < 0 ? [...prompts, prompt] : prompts.with(index, prompt) });
  }
}

function frameOf({ key, conversationId, agentId, text, files }: PendingPrompt): ClientFrame {
  const data = {
    message: text,
    conversation_id: conversationId ?? undefined,
    agent_id: agentId,
    idempotency_key: key,
    attachments: files.length > 0 ? files.map(({ name, base64 }) => ({ name, content_base64: base64 })) : undefined,
  };
  return { type: "chat.send", request_id: key, data };
}

// crypto.randomUUID is missing on plain HTTP, which is how a phone reaches a laptop.
function randomKey(): string {
  return `req_${Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("")}`;
}
