/** The part of a browser's storage whose keys have one prefix. */
export class Shelf {
  readonly #storage: Storage;
  readonly #prefix: string;

  constructor(storage: Storage, prefix: string) {
    this.#storage = storage;
    this.#prefix = prefix;
  }

  /** Names a key apart from those of other shelves. */
  fullName(key: string): string {
    return this.#prefix + key;
  }

  get(key: string): string | null {
    return this.#storage.getItem(this.#prefix + key);
  }

  values(): string[] {
    const keys = Array.from({ length: this.#storage.length }, (_, i) => this.#storage.key(i) ?? "");
    return keys.filter((key) => key.startsWith(this.#prefix)).flatMap((key) => this.#storage.getItem(key) ?? []);
  }

  /** An empty value removes the key. */
  put(key: string, value: string): void {
    try {
      if (value) this.#storage.setItem(this.#prefix + key, value);
      else this.#storage.removeItem(this.#prefix + key);
    } catch {
      // The storage is full. The caller has the value in memory, so typing and sending must go on.
    }
  }
}
