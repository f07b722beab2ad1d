import { ByteBudget, type Reservation } from "../../../shared/platform/byte-budget.ts";
import type { Deliverer, HookRef, PendingDelivery, Report } from "../../../shared/platform/objects/outbox.ts";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { batchSize, type ReceiverBackoff, shortBatchSize, waitsUntilMs } from "./backoff.ts";
import { DelivererLease } from "./deliverer-lease.ts";
import { readEvents } from "./events.ts";
import { nextReady, pendingIn, type ReadyDelivery } from "./queue.ts";

/** A batch holds this much, or else one large delivery. */
const BATCH_BYTES = 256 * 1024;
const GATHER_MS = 20;
/** The next deliverer is asked for this long before a lease ends, so that a busy lane always has one. */
const HANDOVER_MS = 1000;
/** The Queue may lose a message. */
const WAKE_AGAIN_MS = 1500;
const DISABLED_WAIT_MS = 60_000;
const FULL_DELIVERER_WAIT_MS = 250;
const OUTBOX_MEMORY_BYTES = 32 * 2 ** 20;
/** No batch lasts longer. */
const RESERVATION_MS = 30_000;

/**
 * The large deliveries that this isolate's outboxes are handing over. It has 128 MB, and a call copies what it carries.
 * One object cannot wake another, so a lane that another outbox keeps waiting tries again when its alarm rings.
 */
const memory = new ByteBudget({ totalBytes: OUTBOX_MEMORY_BYTES + MAX_BODY_BYTES, ownerBytes: OUTBOX_MEMORY_BYTES });

/** What a lane needs of its outbox. */
export interface LaneHost {
  sql: SqlStorage;
  tenantId: string;
  shard: number;
  /** This outbox's share of a hook's connections. */
  connections: number;
  lanes: { setBackoff(lane: Lane, backoff: ReceiverBackoff): void };
  /** Asks for a deliverer through the Queue. */
  wake(lane: Lane): void;
  /** Resolves once the attempts are recorded and the lane's backoff is up to date. */
  settle(lane: Lane, attempted: readonly ReadyDelivery[], reports: readonly Report[]): Promise<void>;
  /** A batch has ended or failed, so there may be work to hand out. */
  moveOn(lane: Lane, freedMemory: boolean): void;
}

/**
 * One hook's deliveries in one outbox. It hands them to a deliverer in batches, one batch to a connection.
 * A session is in one batch at a time, which is what keeps it in order.
 */
export class Lane {
  #lease: DelivererLease | undefined;
  #wokenAtMs = 0;
  #batchesOut = 0;
  #largeBytesOut = 0;
  #shortBatchSize = 1;
  #lastSession = -1;
  #lastSentAtMs = 0;
  #lastBatchWasFull = false;
  #gatherTimer: ReturnType<typeof setTimeout> | undefined;
  #delivererIsFull = false;
  #closed = false;
  readonly #busySessions = new Set<number>();

  constructor(
    readonly number: number,
    public hook: HookRef,
    public backoff: ReceiverBackoff,
    private readonly host: LaneHost,
  ) {}

  get isIdle(): boolean {
    return this.#batchesOut === 0 && this.#lease === undefined;
  }

  /** Replaces the current deliverer. A deliverer's stubs work only until this returns, so it waits for its batches. */
  async deliverThrough(deliverer: Deliverer, leaseMs: number): Promise<void> {
    const lease = new DelivererLease(deliverer, leaseMs);
    this.#lease?.end();
    this.#lease = lease;
    this.#wokenAtMs = 0;
    this.dispatch();

    await lease.ended;
    if (this.#lease === lease) this.#lease = undefined;
    await Promise.all(lease.batches);
  }

  /** Its outbox was erased. */
  close(): void {
    this.#closed = true;
    this.#lease?.end();
  }

  /** Fills the free connections with whatever is due. */
  dispatch(): void {
    const nowMs = Date.now();
    if (this.#closed || nowMs < waitsUntilMs(this.backoff) || !this.#hasConnection || this.#isGathering(nowMs)) return;

    const lease = this.#lease;
    const timeLeftMs = lease ? lease.endsAtMs - nowMs : 0;
    let batch = this.#nextBatch();
    if (batch.length > 0 && timeLeftMs < HANDOVER_MS && nowMs - this.#wokenAtMs >= WAKE_AGAIN_MS) {
      this.#wokenAtMs = nowMs;
      this.host.wake(this);
    }
    if (!lease || timeLeftMs <= 0) return;

    while (batch.length > 0) {
      const done = this.#send(lease, batch).finally(() => lease.batches.delete(done));
      lease.batches.add(done);
      batch = this.#hasConnection && this.#lastBatchWasFull ? this.#nextBatch() : [];
    }
  }

  get #hasConnection(): boolean {
    return this.#batchesOut < Math.min(this.backoff.connections, this.host.connections);
  }

  /** While a batch is out, a trickle of deliveries waits a moment to share the next. An idle lane never waits. */
  #isGathering(nowMs: number): boolean {
    const waitMs = this.#lastSentAtMs + GATHER_MS - nowMs;
    if (this.#batchesOut === 0 || this.#lastBatchWasFull || waitMs <= 0) return false;

    this.#gatherTimer ??= setTimeout(() => {
      this.#gatherTimer = undefined;
      this.dispatch();
    }, waitMs);
    return true;
  }

  #nextBatch(): ReadyDelivery[] {
    const { sql, connections } = this.host;
    const size = batchSize(this.#shortBatchSize, pendingIn(sql, this.number) / connections);
    const due = nextReady(sql, this.number, this.#lastSession, this.#busySessions, size);
    const batch = withinBytes(due);
    this.#lastBatchWasFull = batch.length < due.length || due.length === size;

    const bytes = batch[0]?.bytes ?? 0;
    return bytes > BATCH_BYTES && !this.#hasMemoryFor(bytes) ? [] : batch;
  }

  #hasMemoryFor(bytes: number): boolean {
    if (this.#delivererIsFull || (this.#largeBytesOut > 0 && this.#largeBytesOut + bytes > MAX_BODY_BYTES))
      return false;
    return memory.hasRoom(this.#reservationOf(bytes), Date.now());
  }

  #reservationOf(bytes: number): Reservation {
    return { owner: `${this.host.tenantId}/${this.host.shard}`, bytes, expiresAtMs: Date.now() + RESERVATION_MS };
  }

  async #send(lease: DelivererLease, batch: ReadyDelivery[]): Promise<void> {
    const sessions = new Set(batch.map(({ sessionHash }) => sessionHash));
    const large = batch.find(({ bytes }) => bytes > BATCH_BYTES);
    const largeBytes = large?.bytes ?? 0;
    const releaseMemory = large && memory.reserve(this.#reservationOf(largeBytes));
    const releaseAllBut = (kept?: number): void => {
      for (const sessionHash of sessions)
        if (sessionHash !== kept && sessions.delete(sessionHash)) this.#busySessions.delete(sessionHash);
    };

    for (const sessionHash of sessions) this.#busySessions.add(sessionHash);
    this.#lastSession = batch.at(-1)?.sessionHash ?? -1;
    this.#largeBytesOut += largeBytes;
    this.#batchesOut++;
    this.#lastSentAtMs = Date.now();
    try {
      if (large && !(await this.#reserveDelivererMemory(lease, large))) return;
      const slow = await this.#attemptBatch(lease, batch);
      if (slow) {
        releaseAllBut(slow.sessionHash);
        // By now only the deliverer holds the body.
        releaseMemory?.();
        if (!this.#closed) this.host.moveOn(this, largeBytes > 0);
        await this.#settle([slow], [await lease.awaitSlowAttempt(slow.id)]);
      }
    } catch (error) {
      // Whatever was not recorded is still ready, and goes to the next deliverer.
      logFailure("delivery.interrupted", { tenantId: this.host.tenantId, hookId: this.hook.id }, error);
      lease.end();
      this.#wokenAtMs = Date.now();
    } finally {
      releaseAllBut();
      releaseMemory?.();
      this.#largeBytesOut -= largeBytes;
      this.#batchesOut--;
      if (!this.#closed) this.host.moveOn(this, largeBytes > 0);
    }
  }

  async #reserveDelivererMemory(lease: DelivererLease, { id, bytes }: ReadyDelivery): Promise<boolean> {
    if (await lease.reserveMemory({ id, bytes, isFailing: this.backoff.failures > 0 })) return true;

    this.#delivererIsFull = true;
    setTimeout(() => {
      this.#delivererIsFull = false;
      this.dispatch();
    }, FULL_DELIVERER_WAIT_MS);
    return false;
  }

  /** Returns the delivery whose attempt outlasted the batch, if one did. */
  async #attemptBatch(lease: DelivererLease, batch: ReadyDelivery[]): Promise<ReadyDelivery | undefined> {
    const startMs = Date.now();
    const result = await lease.attemptBatch(this.#readDeliveries(batch), this.hook.sealed);
    if (result === "disabled") {
      const waiting = { ...this.backoff, backoffUntilMs: Date.now() + DISABLED_WAIT_MS };
      if (!this.#closed) this.host.lanes.setBackoff(this, waiting);
      return undefined;
    }

    const { reports, hasSlowAttempt } = result;
    // A deliverer that attempts nothing has come to the end of its time or of its requests.
    if (reports.length === 0 && !hasSlowAttempt) lease.end();
    this.#shortBatchSize = shortBatchSize(reports.length, batch.length, Date.now() - startMs);
    await this.#settle(batch, reports);
    return hasSlowAttempt ? batch[reports.length] : undefined;
  }

  async #settle(attempted: ReadyDelivery[], reports: Report[]): Promise<void> {
    if (reports.length > 0 && !this.#closed) await this.host.settle(this, attempted, reports);
  }

  #readDeliveries(batch: ReadyDelivery[]): PendingDelivery[] {
    const sequences = batch.map(({ sequence }) => sequence);
    const events = readEvents(this.host.sql, sequences);
    return batch.map(
      ({ id, sequence, retries }, index) => ({ id, sequence, retries, ...events[index] }) as PendingDelivery,
    );
  }
}

/** The first delivery, and as many more as fit in a batch. */
function withinBytes(due: ReadyDelivery[]): ReadyDelivery[] {
  let total = 0;
  return due.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= BATCH_BYTES;
  });
}
