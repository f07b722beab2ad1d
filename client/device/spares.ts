import { HookProcess, type Launch } from "./hook-process.ts";

/** @limit Devices: Warm processes and idle shells that wait for an event */
export const MAX_SPARES = 32;
const SPARE_IDLE_MS = 600_000;
/** Nobody asked for these, and each keeps its directory from being unmounted. */
const SHELL_IDLE_MS = 60_000;
/** An interpreter that starts at once takes a core from the agent, which still has the answer to act on. */
const RESTOCK_DELAY_MS = 100;

/** What a hook needs for one session. */
export interface SpareOrder {
  hookKey: string;
  hookName: string;
  sessionKey: string;
  launch: Launch;
  /** For a hook that is not warm: its shell may start early, and its command may not. */
  shellOnly: boolean;
  /** Differs once the script does. */
  stamp(): string;
}

interface Spare {
  process: HookProcess;
  order: SpareOrder;
  launch: string;
  stamp: string;
  expiry: NodeJS.Timeout;
}

/** Processes that were started ahead of their event: one for each hook and session. */
export class Spares {
  /** Oldest first. */
  readonly #spares = new Map<string, Spare>();
  readonly #restocking = new Map<string, NodeJS.Timeout>();
  /** The stamps of scripts that did not wait for their event. Warming them again would repeat what they did. */
  readonly #impatient = new Map<string, string>();
  readonly #warn: (message: string) => void;
  readonly #idleMs: number;
  /** The orders that came since the last `clear`. An older one may be for a hook that is no longer approved. */
  #current = new WeakSet<SpareOrder>();

  constructor(warn: (message: string) => void, idleMs: number = SPARE_IDLE_MS) {
    this.#warn = warn;
    this.#idleMs = idleMs;
  }

  /** The waiting process, if it is just what a fresh start would give. */
  take(order: SpareOrder): HookProcess | undefined {
    this.#current.add(order);
    const spare = this.#remove(keyOf(order));
    if (!spare) return undefined;

    if (!spare.process.isWaiting) this.#reject(spare);
    else if (spare.launch === JSON.stringify(order.launch) && spare.stamp === order.stamp()) return spare.process;
    spare.process.kill();
    return undefined;
  }

  restock(order: SpareOrder): void {
    if (!this.#current.has(order)) return;
    const key = keyOf(order);
    clearTimeout(this.#restocking.get(key));
    const timer = setTimeout(() => {
      this.#restocking.delete(key);
      // A program that cannot start is reported when the next event tries it.
      this.#start(order).catch(() => {});
    }, RESTOCK_DELAY_MS);
    this.#restocking.set(key, timer);
  }

  clear(): void {
    this.#current = new WeakSet();
    for (const timer of this.#restocking.values()) clearTimeout(timer);
    this.#restocking.clear();
    for (const key of this.#spares.keys()) this.#discard(key);
  }

  async #start(order: SpareOrder): Promise<void> {
    const key = keyOf(order);
    const stamp = order.stamp();
    if (this.#spares.has(key) || this.#impatient.get(order.hookKey) === stamp) return;

    const process = await (order.shellOnly ? HookProcess.startShell : HookProcess.startWarm)(order.launch);
    // While it started, the hook may have been withdrawn, or have got another spare.
    if (!this.#current.has(order) || this.#spares.has(key)) return process.kill();

    const expiry = setTimeout(() => this.#discard(key), order.shellOnly ? SHELL_IDLE_MS : this.#idleMs).unref();
    const spare = { process, order, launch: JSON.stringify(order.launch), stamp, expiry };
    this.#spares.set(key, spare);
    process.onOutput(() => {
      if (this.#spares.get(key) === spare) process.kill();
    });

    if (this.#spares.size > MAX_SPARES) this.#evict();

    await process.ended;
    if (this.#spares.get(key) !== spare) return;
    this.#discard(key);
    this.#reject(spare);
  }

  /** A shell saves far less than an interpreter does, so it never takes the place of one. */
  #evict(): void {
    const orders = Array.from(this.#spares.values(), ({ order }) => order);
    const oldest = orders.find(({ shellOnly }) => shellOnly) ?? orders[0];
    if (oldest) this.#discard(keyOf(oldest));
  }

  #reject({ order, stamp }: Spare): void {
    if (order.shellOnly) return;
    this.#impatient.set(order.hookKey, stamp);
    this.#warn(
      `"${order.hookName}" is warm, but its spare exited or wrote output before it had an event. ` +
        'The hook starts afresh for each event until its script changes. Read stdin first, or remove "warm".',
    );
  }

  #discard(key: string): void {
    this.#remove(key)?.process.kill();
  }

  #remove(key: string): Spare | undefined {
    const spare = this.#spares.get(key);
    this.#spares.delete(key);
    clearTimeout(spare?.expiry);
    return spare;
  }
}

function keyOf({ hookKey, sessionKey }: SpareOrder): string {
  return `${hookKey} ${sessionKey}`;
}
