import { createHash } from "node:crypto";
import { timeOfId } from "../../shared/protocol/ids.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../shared/protocol/limits.ts";
import type { SessionSelector } from "../../shared/protocol/session.ts";

const PREFIX = "erased:";
/** Longer than any event can wait for its hooks. */
const KEEP_MS = 2 * MAX_HOOK_TIMEOUT_MS;

/** Sessions that were erased lately. An event that was waiting for a hook at the time must not be stored afterwards. */
export class ErasedSessions {
  /** When each was erased, by a hash, so that no session id is kept. */
  readonly #erasedAtMs: Map<string, number>;

  constructor(private readonly kv: SyncKvStorage) {
    this.#erasedAtMs = new Map(kv.list<number>({ prefix: PREFIX }));
    this.#forgetOld(Date.now());
  }

  add({ sessionId, sender }: SessionSelector, nowMs: number): void {
    this.#forgetOld(nowMs);
    const key = keyOf(sessionId, sender);
    this.#erasedAtMs.set(key, nowMs);
    this.kv.put(key, nowMs);
  }

  /** Whether the event reached the gateway before its session was erased. */
  covers({ sessionId, sender, traceId }: { sessionId: string; sender: string; traceId: string }): boolean {
    if (this.#erasedAtMs.size === 0) return false;
    const keys = [keyOf(sessionId, sender), keyOf(sessionId, undefined)];
    return keys.some((key) => timeOfId(traceId) <= (this.#erasedAtMs.get(key) ?? 0));
  }

  #forgetOld(nowMs: number): void {
    for (const [key, atMs] of this.#erasedAtMs) {
      if (atMs >= nowMs - KEEP_MS) continue;
      this.#erasedAtMs.delete(key);
      this.kv.delete(key);
    }
  }
}

/** The same for events in a device's spool, which can be of any age. So these are kept for good, and not in memory. */
export class LastingErasures {
  constructor(private readonly kv: SyncKvStorage) {}

  add({ sessionId, sender }: SessionSelector, nowMs: number): void {
    this.kv.put(keyOf(sessionId, sender), nowMs);
  }

  /** When each of a sender's sessions was last erased, for those that were. */
  timesOf(sender: string, sessionIds: readonly string[]): Map<string, number> {
    const timeOf = (sessionId: string): number =>
      Math.max(...[sender, undefined].map((who) => this.kv.get<number>(keyOf(sessionId, who)) ?? 0));
    return new Map(sessionIds.map((id) => [id, timeOf(id)] as const).filter(([, atMs]) => atMs > 0));
  }
}

function keyOf(sessionId: string, sender: string | undefined): string {
  return (
    PREFIX +
    createHash("sha256")
      .update(JSON.stringify([sessionId, sender]))
      .digest("base64url")
  );
}
