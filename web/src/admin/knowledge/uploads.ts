import { api, auth } from "../../api/client";
import { ApiError } from "../../client/api";
import { Store } from "../../client/store";
import { explain } from "../../text";
import { toast } from "../../ui/toast";
import { warnOnLeave } from "../../ui/warnOnLeave";
import { inBase } from "./base";
import { t } from "./text";

const MAX_BYTES = 50 << 20;
const AT_ONCE = 3;

export interface Upload {
  id: number;
  base: string;
  file: File;
  status: "waiting" | "sending" | "failed";
  error?: string;
  /** Whether another try could go differently. */
  passing?: boolean;
  onDone: () => void;
}

/** The files on their way to knowledge bases. They go on when their page is left, and a failure stays until it is dismissed. */
class Uploads extends Store<{ all: readonly Upload[] }> {
  #count = 0;

  add(base: string, files: readonly File[], onDone: () => void): void {
    const added = files.map((file): Upload => {
      const upload = { id: ++this.#count, base, file, onDone };
      return file.size > MAX_BYTES
        ? { ...upload, status: "failed", error: t.tooLarge }
        : { ...upload, status: "waiting" };
    });
    this.set({ all: [...this.state.all, ...added] });
    this.#advance();
  }

  retry(id: number): void {
    this.#change(id, { status: "waiting" });
    this.#advance();
  }

  remove(id: number): void {
    this.set({ all: this.state.all.filter((upload) => upload.id !== id) });
  }

  /** Those that are being sent go on, but nobody is told how they end. */
  clear(): void {
    this.set({ all: [] });
  }

  #change(id: number, change: Partial<Upload>): void {
    this.set({ all: this.state.all.map((upload) => (upload.id === id ? { ...upload, ...change } : upload)) });
  }

  #advance(): void {
    const having = (status: Upload["status"]) => this.state.all.filter((upload) => upload.status === status);
    for (const upload of having("waiting").slice(0, AT_ONCE - having("sending").length)) void this.#send(upload);
  }

  async #send({ id, base, file, onDone }: Upload): Promise<void> {
    this.#change(id, { status: "sending" });
    const form = new FormData();
    form.set("file", file, file.name);
    try {
      await api.POST("/knowledge-bases/{kb_id}/documents", {
        ...inBase(base),
        body: { file: file.name },
        bodySerializer: () => form,
      });
      this.remove(id);
      onDone();
    } catch (error) {
      if (!this.state.all.some((upload) => upload.id === id)) return;
      const passing = !(error instanceof ApiError) || error.fields.length === 0;
      this.#change(id, { status: "failed", error: explain(error), passing });
      if (!location.pathname.includes(base)) toast.error(`${file.name}: ${explain(error)}`);
    }
    this.#advance();
  }
}

export const uploads = new Uploads({ all: [] });

auth.onLeave(() => uploads.clear());
warnOnLeave(() => uploads.state.all.some(({ status }) => status !== "failed"));
