import { addHeld, returnHeld, takeHeld } from "../../../shared/core/session/held-results.ts";
import { OnceQueues } from "../../../shared/core/session/once-queues.ts";
import type { SessionApi } from "../../../shared/platform/objects/session.ts";
import type { ModelSlotsApi, SlotClaim } from "../../../shared/protocol/model-slots.ts";
import {
  type ClaimLimits,
  type HeldResult,
  MAX_TOLD,
  SESSION_IDLE_MS,
  type StatedFacts,
} from "../../../shared/protocol/session.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { StoredObject } from "../stored-object.ts";
import { HELD_ANSWERS_SCHEMA, HELD_SCHEMA, heldTable } from "./held.ts";
import { ModelSlots, SLOTS_SCHEMA } from "./model-slots.ts";

const HOUR_MS = 3_600_000;
/** A session repeats its facts, and that should write nothing. */
const LEARN =
  "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json WHERE json != excluded.json";

/** What one session has to remember between its events. It erases itself after a week without use. */
export class Session extends StoredObject implements SessionApi {
  protected readonly kind = "SESSION";
  protected readonly migrations = [
    `CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
     CREATE TABLE spent (hook_id TEXT PRIMARY KEY);
     CREATE TABLE told (notice TEXT NOT NULL UNIQUE);
     ${HELD_SCHEMA}
     ${SLOTS_SCHEMA}`,
    HELD_ANSWERS_SCHEMA,
    "CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL);",
  ];

  readonly #once = new OnceQueues();
  readonly #slots = new ModelSlots(() => this.#store);
  #usedAtMs = 0;

  async learn(facts: StatedFacts): Promise<void> {
    for (const [name, value] of Object.entries(facts)) {
      if (value !== undefined) this.#store.exec(LEARN, name, JSON.stringify(value));
    }
  }

  async facts(): Promise<StatedFacts> {
    if (this.isEmpty) return {};
    const rows = this.#store.exec<{ name: string; json: string }>("SELECT name, json FROM facts").toArray();
    return Object.fromEntries(rows.map(({ name, json }) => [name, JSON.parse(json)]));
  }

  async claimOnce(hookId: string, claimId: string, limits: ClaimLimits): Promise<boolean> {
    const spent =
      !this.isEmpty && this.#store.exec("SELECT 1 FROM spent WHERE hook_id = ?", hookId).toArray().length > 0;
    return !spent && this.#once.claim(hookId, claimId, limits);
  }

  async settleOnce(hookId: string, claimId: string, succeeded: boolean): Promise<void> {
    if (succeeded) this.#store.exec("INSERT OR IGNORE INTO spent VALUES (?)", hookId);
    this.#once.settle(hookId, claimId, succeeded);
  }

  async reopenOnce(hookId: string): Promise<void> {
    if (!this.isEmpty) this.#store.exec("DELETE FROM spent WHERE hook_id = ?", hookId);
  }

  claimSlot(claim: SlotClaim): ReturnType<ModelSlotsApi["claimSlot"]> {
    return this.#slots.claim(claim);
  }

  async releaseSlot(claim: SlotClaim): Promise<void> {
    this.#slots.release(claim);
  }

  async count(name: string): Promise<number> {
    if (this.isEmpty) return 0;
    const [row] = this.#store.exec<{ count: number }>("SELECT count FROM counts WHERE name = ?", name);
    return row?.count ?? 0;
  }

  async setCount(name: string, count: number): Promise<void> {
    if (count === 0) this.#store.exec("DELETE FROM counts WHERE name = ?", name);
    else this.#store.exec("INSERT OR REPLACE INTO counts VALUES (?, ?)", name, count);
  }

  async tell(keys: string[]): Promise<string[]> {
    const sql = this.#store;
    const fresh = keys.filter((key) => sql.exec("INSERT OR IGNORE INTO told VALUES (?)", key).rowsWritten > 0);
    sql.exec("DELETE FROM told WHERE rowid <= (SELECT max(rowid) FROM told) - ?", MAX_TOLD);
    return fresh;
  }

  async hold(id: string, result: HeldResult): Promise<void> {
    addHeld(heldTable(this.#store), id, result);
  }

  async takeHeld(maxChars: number, answerId: string): Promise<HeldResult[]> {
    return this.isEmpty ? [] : takeHeld(heldTable(this.#store), maxChars, answerId);
  }

  async returnHeld(answerId: string): Promise<void> {
    if (!this.isEmpty) returnHeld(heldTable(this.#store), answerId);
  }

  override alarm(): Promise<void> {
    return this.erase();
  }

  override async erase(): Promise<void> {
    this.#usedAtMs = 0;
    await super.erase();
  }

  /** The database, for a use that puts off the clean-up. The alarm is a write, so it moves once an hour at most. */
  get #store(): SqlStorage {
    const { sql } = this;
    if (Date.now() - this.#usedAtMs > HOUR_MS) {
      this.#usedAtMs = Date.now();
      void setAlarmAhead(this.ctx.storage, this.#usedAtMs + SESSION_IDLE_MS);
    }
    return sql;
  }
}
