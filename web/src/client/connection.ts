import { parseExactly } from "./json";
import type { ClientFrame, Frame } from "./wire";

export const HANDSHAKE_TIMEOUT_MS = 10_000;
/** The server pings every 30 s, so a longer silence means that the link is dead. */
export const SILENCE_TIMEOUT_MS = 45_000;
export const MAX_BACKOFF_MS = 10_000;
const FIRST_BACKOFF_MS = 500;

const CLOSE_TOO_LARGE = 1009;
const CLOSE_TOKEN_EXPIRED = 4001;

/** `refused` is a handshake that failed: a browser does not say whether the network or the token is to blame. */
export type DropReason = "lost" | "refused" | "too-large" | "expired";

export interface ConnectionListener {
  /** `resumed` is false if there was no cursor, so the server will not replay what came before. */
  onOpen(resumed: boolean): void;
  onFrame(frame: Frame): void;
  /** A new attempt follows, unless the token has expired. */
  onDrop(reason: DropReason): void;
}

/** Keeps one WebSocket open, and resumes each new one after the last frame that was delivered. */
export class Connection {
  readonly #url: string;
  readonly #listener: ConnectionListener;
  #socket: WebSocket | null = null;
  #established = false;
  #stopped = true;
  #cursor = "";
  #failures = 0;
  /** The watchdog while there is a socket, and the next attempt while there is none. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(url: string, listener: ConnectionListener) {
    this.#url = url;
    this.#listener = listener;
  }

  start(): void {
    this.#stopped = false;
    this.retryNow();
  }

  stop(): void {
    this.#stopped = true;
    this.#release();
  }

  /** Cuts a backoff short. */
  retryNow(): void {
    if (!this.#stopped && !this.#socket) this.#dial();
  }

  /** Drops the frame unless the connection is open. Even then, only the server's answer proves that it arrived. */
  send(frame: ClientFrame): void {
    if (this.#established) this.#socket?.send(JSON.stringify(frame));
  }

  #dial(): void {
    const url = new URL(this.#url);
    if (this.#cursor) url.searchParams.set("cursor", this.#cursor);
    this.#socket = new WebSocket(url);
    this.#socket.onmessage = (event: MessageEvent<string>) => this.#receive(parseExactly(event.data) as Frame);
    this.#socket.onclose = (event) => this.#drop(event.code);
    this.#schedule(HANDSHAKE_TIMEOUT_MS, () => this.#drop());
  }

  #receive(frame: Frame): void {
    this.#schedule(SILENCE_TIMEOUT_MS, () => this.#drop());
    if (frame.type === "ping") {
      this.send({ type: "pong" });
    } else if (frame.type === "connection.established") {
      this.#established = true;
      this.#failures = 0;
      this.#listener.onOpen(this.#cursor !== "");
    } else {
      this.#listener.onFrame(frame);
      if (frame.cursor) this.#cursor = frame.cursor;
    }
  }

  #drop(code?: number): void {
    if (code === CLOSE_TOKEN_EXPIRED) {
      this.stop();
      this.#listener.onDrop("expired");
      return;
    }
    const reason = code === CLOSE_TOO_LARGE ? "too-large" : this.#established ? "lost" : "refused";
    this.#release();
    // The jitter keeps the clients of a restarted node from all coming back at once.
    const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures++, MAX_BACKOFF_MS);
    this.#schedule((backoff * (1 + Math.random())) / 2, () => this.#dial());
    this.#listener.onDrop(reason);
  }

  /** Lets go of the socket without waiting for it to close, which on a dead link takes minutes. */
  #release(): void {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.#established = false;
  }

  #schedule(delayMs: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }
}
