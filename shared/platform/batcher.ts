export type Background = Pick<ExecutionContext, "waitUntil">;

export interface Batch<Item> {
  key: string;
  items: Item[];
  bytes: number;
  dueAtMs: number;
}

export interface BatcherOptions<Item> {
  /** For how long a batch that opens now takes more items. */
  waitMs(key: string, nowMs: number): number;
  /** A batch of this size leaves at once. */
  fullBytes?: number;
  /** With this much waiting in all batches, the one that grows leaves at once. */
  maxWaitingBytes?: number;
  /** Runs in the background of one of the requests that added an item. It must deal with its own failures. */
  send(batch: Batch<Item>, ctx: Background): Promise<void>;
}

/** A batch that is this late has lost its timer, because the request that set it was ended. */
const OVERDUE_MS = 1000;

/** Collects items from all the requests of an isolate, so that those with one key share a call to an object. */
export class Batcher<Item> {
  readonly #open = new Map<string, Batch<Item>>();
  #waitingBytes = 0;

  constructor(private readonly options: BatcherOptions<Item>) {}

  add(key: string, item: Item, bytes: number, ctx: Background): void {
    const { fullBytes = Number.POSITIVE_INFINITY, maxWaitingBytes = Number.POSITIVE_INFINITY } = this.options;
    const nowMs = Date.now();
    const known = this.#open.get(key);
    const batch = known ?? { key, items: [], bytes: 0, dueAtMs: nowMs + this.options.waitMs(key, nowMs) };
    if (!known) this.#open.set(key, batch);
    batch.items.push(item);
    batch.bytes += bytes;
    this.#waitingBytes += bytes;

    if (batch.bytes >= fullBytes || this.#waitingBytes >= maxWaitingBytes) ctx.waitUntil(this.#send(batch, ctx));
    else if (known) this.sendIfOverdue(key, ctx);
    else ctx.waitUntil(scheduler.wait(batch.dueAtMs - nowMs).then(() => this.#send(batch, ctx)));
  }

  /** Takes over a batch that has lost its timer. */
  sendIfOverdue(key: string, ctx: Background): void {
    const batch = this.#open.get(key);
    if (batch && Date.now() > batch.dueAtMs + OVERDUE_MS) ctx.waitUntil(this.#send(batch, ctx));
  }

  async #send(batch: Batch<Item>, ctx: Background): Promise<void> {
    if (this.#open.get(batch.key) !== batch) return;
    this.#open.delete(batch.key);
    this.#waitingBytes -= batch.bytes;
    // The items are taken out, so that the timer of a batch that left early does not keep them in memory.
    await this.options.send({ ...batch, items: batch.items.splice(0) }, ctx);
  }
}
