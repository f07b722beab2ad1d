import { ByteBudget, type Release, type Reservation } from "../../../shared/platform/byte-budget.ts";
import type { Claim, Claimant, HookRef, PendingDelivery, Settlement } from "../../../shared/platform/objects/outbox.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";
import { HEARTBEAT_MS } from "./alarm.ts";
import { claimSize, type ReceiverBackoff, shortClaimSize, waitsUntilMs } from "./backoff.ts";
import { DelivererSlot } from "./deliverer-slot.ts";
import { readEvents } from "./events.ts";
import { nextReady, pendingIn, type ReadyDelivery } from "./queue.ts";

/** A claim, and so a batch, holds this much, or else one large delivery. */
const CLAIM_BYTES = 256 * 1024;
/** No deliverer lasts longer, so a claim of this age has lost its own. */
const CLAIM_LIFE_MS = 30_000;
const GATHER_MS = 50;
const FULL_DELIVERER_WAIT_MS = 250;
const OUTBOX_MEMORY_BYTES = 32 * 2 ** 20;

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
  /** Asks for a deliverer through the Queue. */
  wake(lane: Lane): void;
}

/** Claims are known only in memory. Their deliveries stay ready on disk, so a restart repeats them. */
export interface OpenClaim {
  deliveries: ReadyDelivery[];
  atMs: number;
  /** Set for a large delivery. */
  releaseMemory?: Release | undefined;
}

/**
 * One hook's deliveries in one outbox. A deliverer takes them in claims, one claim to a connection.
 * A session is in one claim at a time, which is what keeps it in order.
 */
export class Lane {
  readonly claims = new Map<string, OpenClaim>();
  readonly #deliverer = new DelivererSlot(() => this.claims.size > 0);
  #shortClaimSize = 1;
  #last = { sessionHash: -1, atMs: 0, wasFull: false };
  #gathersUntilMs = 0;
  #flushedAtMs = 0;
  #largeWaitsUntilMs = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #closed = false;

  constructor(
    readonly number: number,
    public hook: HookRef,
    public backoff: ReceiverBackoff,
    private readonly host: LaneHost,
  ) {}

  /** Until when the lane hands out no claim although deliveries are ready, as it backs off or fills a batch. */
  get restsUntilMs(): number {
    return Math.max(waitsUntilMs(this.backoff), this.claims.size > 0 ? 0 : this.#gathersUntilMs);
  }

  /** What is here now no longer waits for its batch to fill. */
  flush(): void {
    this.#flushedAtMs = Date.now();
  }

  claim(claimant: Claimant): Promise<Claim[]> {
    const claims = this.#deliverer.wait(claimant);
    this.dispatch();
    return claims;
  }

  read({ deliveries }: OpenClaim): PendingDelivery[] {
    return readEvents(this.host.sql, deliveries);
  }

  /** Frees the sessions of a claim whose first deliveries have been recorded, all but those still being attempted. */
  release(claim: OpenClaim, recorded: number, { claimId, stillAttempting = 0, obstacle }: Settlement): void {
    const nowMs = Date.now();
    this.#shortClaimSize = shortClaimSize(recorded, claim.deliveries.length, nowMs - claim.atMs);
    // By now only the deliverer holds the body.
    claim.releaseMemory?.();
    claim.deliveries = claim.deliveries.slice(recorded, recorded + stillAttempting);
    if (stillAttempting === 0) this.claims.delete(claimId);
    if (obstacle === "no_memory") this.#largeWaitsUntilMs = nowMs + FULL_DELIVERER_WAIT_MS;
  }

  /** Its outbox was erased. */
  close(): void {
    this.#closed = true;
    for (const { releaseMemory } of this.claims.values()) releaseMemory?.();
    this.#deliverer.dismiss();
  }

  /** Hands what is due to the deliverer that waits for it, or asks for one. */
  dispatch(): void {
    const nowMs = Date.now();
    for (const [id, { atMs }] of this.claims) if (nowMs > atMs + CLAIM_LIFE_MS) this.claims.delete(id);
    this.#gathersUntilMs = 0;
    if (this.#closed || nowMs < waitsUntilMs(this.backoff) || this.#deliverer.isAboutToClaim(nowMs)) return;

    let due = this.#nextDue(nowMs);
    if (due.length === 0) return;
    if (this.#deliverer.callsForAnother(nowMs)) this.host.wake(this);
    if (!this.#deliverer.isWaiting(nowMs)) return;

    const claims: Claim[] = [];
    for (; due.length > 0; due = this.#last.wasFull ? this.#nextDue(nowMs) : []) claims.push(this.#open(due, nowMs));
    this.#deliverer.hand(claims);
  }

  /** The deliveries of the next claim, if one may go now. */
  #nextDue(nowMs: number): ReadyDelivery[] {
    const { sql, connections } = this.host;
    const { batching } = this.hook;
    if (this.claims.size >= Math.min(this.backoff.connections, connections)) return [];
    // While a claim is out, a trickle of deliveries waits a moment to share the next. An idle lane never waits.
    const isTrickle = this.claims.size > 0 && !this.#last.wasFull;
    if (isTrickle && this.#waitsFor(this.#last.atMs + GATHER_MS, nowMs)) return [];

    const size = batching?.maxEvents ?? claimSize(this.#shortClaimSize, pendingIn(sql, this.number) / connections);
    const busy = new Set<number>();
    for (const { deliveries } of this.claims.values()) for (const { sessionHash } of deliveries) busy.add(sessionHash);
    const ready = nextReady(sql, this.number, this.#last.sessionHash, busy, size);
    const due = withinBytes(ready);
    const bytes = due[0]?.bytes ?? 0;
    const isFull = due.length < ready.length || due.length === size || bytes > CLAIM_BYTES;
    this.#last.wasFull = isFull;
    if (due.length === 0 || (bytes > CLAIM_BYTES && !this.#hasMemoryFor(bytes, nowMs))) return [];

    if (batching && !isFull) {
      const sinceMs = waitingSinceMs(due);
      if (sinceMs > this.#flushedAtMs && this.#waitsFor(sinceMs + batching.maxWaitMs, nowMs)) return [];
    }
    return due;
  }

  /** Whether that time is still to come. A long wait is left to the alarm, since a timer keeps the object billed. */
  #waitsFor(untilMs: number, nowMs: number): boolean {
    if (untilMs <= nowMs) return false;
    this.#gathersUntilMs = untilMs;
    clearTimeout(this.#timer);
    if (untilMs - nowMs <= HEARTBEAT_MS) this.#timer = setTimeout(() => this.dispatch(), untilMs - nowMs);
    return true;
  }

  #hasMemoryFor(bytes: number, nowMs: number): boolean {
    const large = [...this.claims.values()].filter(({ releaseMemory }) => releaseMemory);
    const bytesOut = large.reduce((total, { deliveries }) => total + (deliveries[0]?.bytes ?? 0), 0);
    if (this.#waitsFor(this.#largeWaitsUntilMs, nowMs) || (bytesOut > 0 && bytesOut + bytes > MAX_BODY_BYTES)) {
      return false;
    }
    return memory.hasRoom(this.#reservationOf(bytes, nowMs), nowMs);
  }

  #reservationOf(bytes: number, nowMs: number): Reservation {
    return { owner: `${this.host.tenantId}/${this.host.shard}`, bytes, expiresAtMs: nowMs + CLAIM_LIFE_MS };
  }

  #open(deliveries: ReadyDelivery[], nowMs: number): Claim {
    const id = crypto.randomUUID();
    const { bytes, sessionHash } = deliveries.at(-1) as ReadyDelivery;
    const large = bytes > CLAIM_BYTES ? { bytes, isFailing: this.backoff.failures > 0 } : undefined;
    const claim = {
      deliveries,
      atMs: nowMs,
      releaseMemory: large && memory.reserve(this.#reservationOf(bytes, nowMs)),
    };
    this.claims.set(id, claim);
    this.#last = { ...this.#last, sessionHash, atMs: nowMs };
    return { id, deliveries: large ? [] : this.read(claim), large, sealedHook: this.hook.sealed };
  }
}

/** The first delivery, and as many more as fit in a claim. */
function withinBytes(ready: ReadyDelivery[]): ReadyDelivery[] {
  let total = 0;
  return ready.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= CLAIM_BYTES;
  });
}

/** An event's wait starts on its device, unless that clock is ahead. One that has been in a request has had its wait. */
function waitingSinceMs(deliveries: ReadyDelivery[]): number {
  const since = ({ id, atMs, retries, batchLimit }: ReadyDelivery): number =>
    retries > 0 || batchLimit !== null ? 0 : Math.min(timeOfId(id), atMs);
  return Math.min(...deliveries.map(since));
}
