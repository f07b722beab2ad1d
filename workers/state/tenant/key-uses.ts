import type { StoredKey } from "../../../shared/protocol/key.ts";
import { hasExpired } from "../../../shared/protocol/key-format.ts";
import { KEY_USE_INTERVAL_MS } from "../../../shared/protocol/limits.ts";

const WRITE_DELAY_MS = 2000;

/** When each key was last used. Uses are written together and a little later, so that no request waits for the disk. */
export class KeyUses {
  readonly #unwritten = new Map<string, string>();

  constructor(private readonly write: (uses: [id: string, at: string][]) => void) {}

  note(key: StoredKey, nowMs: number): void {
    const isNoted = key.lastUsedAt !== undefined && nowMs - Date.parse(key.lastUsedAt) < KEY_USE_INTERVAL_MS;
    if (isNoted || this.#unwritten.has(key.id) || hasExpired(key, nowMs)) return;
    if (this.#unwritten.size === 0) setTimeout(() => this.#flush(), WRITE_DELAY_MS);
    this.#unwritten.set(key.id, new Date(nowMs).toISOString());
  }

  withLastUse(key: StoredKey): StoredKey {
    return { ...key, lastUsedAt: this.#unwritten.get(key.id) ?? key.lastUsedAt };
  }

  #flush(): void {
    const uses = [...this.#unwritten];
    this.#unwritten.clear();
    this.write(uses);
  }
}
