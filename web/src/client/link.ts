import type { Api } from "./api";
import { Connection, type ConnectionListener } from "./connection";
import { Store } from "./store";
import type { Presence } from "./wire";

interface LinkState {
  status: "connecting" | "open" | "reconnecting";
  presence: Presence | null;
}

/** The one socket, shared by all that listen to it. */
export class Link extends Store<LinkState> {
  readonly connection: Connection;
  readonly #listeners = new Set<Partial<ConnectionListener>>();

  /** The URL has the token. */
  constructor(url: string, api: Api, onExpired: () => void) {
    super({ status: "connecting", presence: null });
    this.connection = new Connection(url, {
      onOpen: (resumed) => {
        this.set({ status: "open" });
        for (const listener of this.#listeners) listener.onOpen?.(resumed);
      },
      onFrame: (frame) => {
        if (frame.type === "presence") this.set({ presence: frame.data });
        for (const listener of this.#listeners) listener.onFrame?.(frame);
      },
      onDrop: (reason) => {
        this.set({ status: "reconnecting", presence: null });
        if (reason === "expired") onExpired();
        // The Api reports an expired token itself. Any other failure is the outage that is being waited out.
        if (reason === "refused") api.checkToken().catch(() => undefined);
        for (const listener of this.#listeners) listener.onDrop?.(reason);
      },
    });
  }

  /** Adds a listener until the returned function is called. */
  listen(listener: Partial<ConnectionListener>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
