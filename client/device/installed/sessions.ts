import { existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import type { SessionStore } from "../../../shared/core/pipeline/ports.ts";
import {
  addHeld,
  type HeldTable,
  holdsWake,
  returnHeld,
  takeHeld,
  takeWakes,
} from "../../../shared/core/session/held-results.ts";
import { OnceQueues } from "../../../shared/core/session/once-queues.ts";
import { AgentNameSchema } from "../../../shared/protocol/agent.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import {
  type ClaimLimits,
  type HeldResult,
  MAX_TOLD,
  SESSION_IDLE_MS,
  type StatedFacts,
} from "../../../shared/protocol/session.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { findSession } from "../../agents/local-sessions.ts";
import { namesIn } from "../../base/files.ts";
import { StateFile } from "./state-file.ts";

const HOUR_MS = 3_600_000;
const CACHED_SESSIONS = 1000;

const Text = z.string().optional();
const MemorySchema = z.object({
  facts: z
    .object({ agent: AgentNameSchema, projectRoot: z.string(), home: z.string(), headless: z.boolean() })
    .partial(),
  /** The `once` hooks that have succeeded. */
  spent: z.array(z.string()),
  told: z.array(z.string()),
  held: z.array(z.object({ id: z.string(), text: Text, wakes: z.boolean(), summary: Text, answerId: Text })),
  /** Set once a waiter has come, since another will then come after each turn. */
  canBeWoken: z.boolean(),
  counts: z.array(z.tuple([z.string(), z.int()])).optional(),
});
type Memory = z.infer<typeof MemorySchema>;

/** Gets the text for the model, or nothing when a newer waiter takes its place. */
type Waiter = (text: string | undefined) => void;

/** What this machine's sessions remember between their events, as one file for each. */
export class Sessions {
  readonly #cached = new Lru<string, Session>(CACHED_SESSIONS);
  readonly #once = new OnceQueues();
  readonly #waiters = new Map<string, Waiter>();

  constructor(private readonly folder: string) {
    this.#sweep();
    setInterval(() => this.#sweep(), HOUR_MS).unref();
  }

  of(sessionId: string): Session {
    let session = this.#cached.get(sessionId);
    if (!session) {
      session = new Session(sessionId, join(this.folder, `${digestOf(sessionId)}.json`), this.#once);
      this.#cached.set(sessionId, session);
    }
    session.noteUse();
    return session;
  }

  /** Keeps a result for the session's waiter, or for its next turn. */
  hold(sessionId: string, id: string, result: HeldResult): void {
    this.of(sessionId).withHeld((table) => addHeld(table, id, result));
    this.#wake(sessionId);
  }

  awaitWake(sessionId: string, left: AbortSignal, waiter: Waiter): void {
    this.#waiters.get(sessionId)?.(undefined);
    this.#waiters.set(sessionId, waiter);
    left.addEventListener("abort", () => this.#waiters.get(sessionId) === waiter && this.#waiters.delete(sessionId));
    this.of(sessionId).expectWaiters();
    this.#wake(sessionId);
  }

  #wake(sessionId: string): void {
    const waiter = this.#waiters.get(sessionId);
    const session = this.of(sessionId);
    if (!waiter || !session.withHeld(holdsWake)) return;
    this.#waiters.delete(sessionId);
    waiter(session.withHeld(takeWakes));
  }

  #sweep(): void {
    for (const name of namesIn(this.folder)) {
      const path = join(this.folder, name);
      if (Date.now() - statSync(path).mtimeMs > SESSION_IDLE_MS) rmSync(path, { force: true });
    }
  }
}

/** A session that has nothing to remember has no file. */
class Session implements SessionStore {
  readonly #file: StateFile<Memory>;
  #usedAtMs = 0;

  constructor(
    private readonly id: string,
    private readonly path: string,
    private readonly once: OnceQueues,
  ) {
    this.#file = new StateFile(path, MemorySchema, { facts: {}, spent: [], told: [], held: [], canBeWoken: false });
  }

  get canBeWoken(): boolean {
    return this.#file.value.canBeWoken;
  }

  expectWaiters(): void {
    this.#file.update({ canBeWoken: true });
  }

  /** Puts off the sweep. */
  noteUse(): void {
    const nowMs = Date.now();
    if (nowMs - this.#usedAtMs < HOUR_MS) return;
    this.#usedAtMs = nowMs;
    if (existsSync(this.path)) utimesSync(this.path, nowMs / 1000, nowMs / 1000);
  }

  async learn(facts: StatedFacts): Promise<void> {
    const stated = Object.entries(facts).filter(([, value]) => value !== undefined);
    this.#file.update({ facts: { ...this.#file.value.facts, ...Object.fromEntries(stated) } });
  }

  /** A session whose start went to another judge, or to none, has still announced itself on this machine. */
  async facts(): Promise<StatedFacts> {
    const { facts } = this.#file.value;
    const announced = facts.projectRoot === undefined ? findSession(this.id) : undefined;
    return announced ? { ...facts, projectRoot: announced.projectRoot, home: homedir() } : facts;
  }

  async claimOnce(hookId: string, claimId: string, limits: ClaimLimits): Promise<boolean> {
    return !this.#file.value.spent.includes(hookId) && this.once.claim(`${hookId} ${this.id}`, claimId, limits);
  }

  async settleOnce(hookId: string, claimId: string, succeeded: boolean): Promise<void> {
    if (succeeded) this.#file.update({ spent: [...new Set([...this.#file.value.spent, hookId])] });
    this.once.settle(`${hookId} ${this.id}`, claimId, succeeded);
  }

  /** Takes back the success of a command that went to the background, and has now failed. */
  reopenOnce(hookId: string): void {
    this.#file.update({ spent: this.#file.value.spent.filter((id) => id !== hookId) });
  }

  async count(name: string): Promise<number> {
    return new Map(this.#file.value.counts).get(name) ?? 0;
  }

  async setCount(name: string, count: number): Promise<void> {
    const counts = new Map(this.#file.value.counts).set(name, count);
    this.#file.update({ counts: [...counts].filter(([, each]) => each > 0) });
  }

  async tell(keys: string[]): Promise<string[]> {
    const { told } = this.#file.value;
    const fresh = [...new Set(keys)].filter((key) => !told.includes(key));
    if (fresh.length > 0) this.#file.update({ told: [...told, ...fresh].slice(-MAX_TOLD) });
    return fresh;
  }

  async takeHeld(maxChars: number, answerId: string): Promise<HeldResult[]> {
    return this.withHeld((table) => takeHeld(table, maxChars, answerId));
  }

  async returnHeld(answerId: string): Promise<void> {
    this.withHeld((table) => returnHeld(table, answerId));
  }

  /** Saves all that `use` changed in one write. */
  withHeld<Result>(use: (table: HeldTable) => Result): Result {
    const rows = new Map(this.#file.value.held.map((row) => [row.id, row]));
    const result = use({
      all: () => [...rows.values()],
      put: (row) => void rows.set(row.id, row),
      remove: (id) => void rows.delete(id),
    });
    this.#file.update({ held: [...rows.values()] });
    return result;
  }
}
