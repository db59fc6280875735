import type { ClientFrame } from "./wire";

/** Stands in for the browser's WebSocket, so that a test decides what arrives and when. */
export class TestSocket {
  static all: TestSocket[] = [];

  static get latest(): TestSocket {
    const socket = TestSocket.all.at(-1);
    if (!socket) throw new Error("no socket was opened");
    return socket;
  }

  readonly url: URL;
  readonly sent: ClientFrame[] = [];
  closed = false;
  onmessage: ((event: { data: string }) => void) | null = null;
  onclose: ((event: { code: number }) => void) | null = null;

  constructor(url: URL) {
    this.url = url;
    TestSocket.all.push(this);
  }

  send(data: string): void {
    this.sent.push(JSON.parse(data) as ClientFrame);
  }

  close(): void {
    this.closed = true;
  }

  receive(...frames: object[]): void {
    for (const frame of frames) this.onmessage?.({ data: JSON.stringify(frame) });
  }

  establish(): void {
    this.receive({ type: "connection.established" });
  }

  drop(code = 1006): void {
    this.onclose?.({ code });
  }
}
