import { parseExactly } from "../../client/json";
import type { Shelf } from "../../client/shelf";
import { Store } from "../../client/store";
import { complete, type Graph } from "./graph";
import { positioned } from "./layout";

const MAX_UNDO = 100;

interface DraftState {
  graph: Graph;
  dirty: boolean;
  past: readonly Graph[];
  future: readonly Graph[];
  /** Counts the changes that came from anywhere but a form, after which forms must read the graph afresh. */
  revision: number;
  /** Whether it began with changes from an earlier visit, which are still unsaved. */
  restored: boolean;
}

type Stored = Partial<Graph> | undefined;

/** The graph being edited, with its history. Unsaved changes are kept in the browser until they are saved or discarded. */
export class Draft extends Store<DraftState> {
  readonly #shelf: Shelf;
  readonly #key: string;
  /** The server's graph that the changes were made to, as JSON. */
  #base: string;
  /** The JSON of a graph that needs no saving. */
  #clean: string;
  #lastEdit: string | undefined;

  constructor(shelf: Shelf, key: string, stored: Stored) {
    const graph = positioned(complete(stored));
    const kept = parseExactly(shelf.get(key) ?? "null") as { base: string; graph: Graph } | null;
    const restored = kept !== null && JSON.stringify(kept.graph) !== JSON.stringify(graph);
    super({ graph: restored ? kept.graph : graph, dirty: restored, past: [], future: [], revision: 0, restored });
    this.#shelf = shelf;
    this.#key = key;
    this.#base = restored ? kept.base : JSON.stringify(stored);
    this.#clean = JSON.stringify(graph);
  }

  /** Edits in a row with the same `what`, such as the keys typed into one field, are undone together. */
  readonly edit = (change: (graph: Graph) => Graph, what?: string): void => {
    const { graph, past } = this.state;
    const merges = what !== undefined && what === this.#lastEdit;
    this.#show({ graph: change(graph), past: merges ? past : [...past.slice(1 - MAX_UNDO), graph], future: [] });
    this.#lastEdit = what;
  };

  undo(): void {
    const { graph, past, future } = this.state;
    const last = past.at(-1);
    if (last) this.#replace({ graph: last, past: past.slice(0, -1), future: [graph, ...future] });
  }

  redo(): void {
    const { graph, past, future } = this.state;
    if (future[0]) this.#replace({ graph: future[0], past: [...past, graph], future: future.slice(1) });
  }

  /** Reports whether the server has a graph that this draft has not seen, which saving would overwrite. */
  isBehind(stored: Stored): boolean {
    return JSON.stringify(stored) !== this.#base;
  }

  /** Takes up the server's graph if someone else has changed it, unless there are changes here to lose. */
  follow(stored: Stored): void {
    if (!this.state.dirty && this.isBehind(stored)) this.discard(stored);
  }

  /** Goes back to the server's graph. That can be undone too. */
  discard(stored: Stored): void {
    const graph = positioned(complete(stored));
    this.#base = JSON.stringify(stored);
    this.#clean = JSON.stringify(graph);
    this.#replace({ graph, past: this.state.dirty ? [...this.state.past, this.state.graph] : [], future: [] });
  }

  /** Notes that a graph has been saved. The draft may have been edited further meanwhile. */
  saved(sent: Graph, stored: Stored): void {
    this.#base = JSON.stringify(stored);
    this.#clean = JSON.stringify(sent);
    this.#show({ graph: this.state.graph, restored: false });
  }

  /** Writes unsaved changes to the browser's storage, where another tab may have written its own since. */
  keep(): void {
    const { dirty, graph } = this.state;
    if (dirty) this.#shelf.put(this.#key, JSON.stringify({ base: this.#base, graph }));
  }

  #replace(change: Pick<DraftState, "graph" | "past" | "future">): void {
    this.#lastEdit = undefined;
    this.#show({ ...change, revision: this.state.revision + 1 });
  }

  #show(change: Partial<DraftState> & { graph: Graph }): void {
    const dirty = JSON.stringify(change.graph) !== this.#clean;
    if (this.state.dirty && !dirty) this.#shelf.put(this.#key, "");
    this.set({ dirty, restored: dirty && this.state.restored, ...change });
    this.keep();
  }
}
