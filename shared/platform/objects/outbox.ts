import type {
  Attempt,
  Backlog,
  CommandResult,
  Delivery,
  DeliveryQuery,
  DeliverySummary,
  Pause,
  RecoverInput,
} from "../../protocol/delivery.ts";
import type { HandlerType } from "../../protocol/handler.ts";
import type { DialectName } from "../../protocol/hook.ts";
import type { SessionRef, SessionSelector } from "../../protocol/session.ts";
import { fnv1a } from "../../util/fnv.ts";
import { type Env, type Erasable, objectName } from "./env.ts";

/** Enough for a tenant's event rate on Cloudflare. A delivery's id has one digit for its shard. */
const HOSTED_SHARDS = 4;

/** What the deliveries of one event have in common. */
export interface Envelope {
  dialect: DialectName;
  event: string;
  sender: string;
  sessionId: string;
  traceId: string;
  traceparent?: string | undefined;
  headers?: Record<string, string> | undefined;
}

/** What an outbox knows of a hook. A courier reads the rest from the tenant's configuration, as it is by then. */
export interface Addressee {
  id: string;
  name: string;
  type: HandlerType;
  event: string;
  /** The whole hook, encrypted, if a device registered it: the device may be gone before the last attempt. */
  sealed?: string | undefined;
}

export interface Submission {
  envelope: Envelope;
  body: Uint8Array;
  deliveries: { id: string; hook: Addressee }[];
  /** A digest. A second submission with the same one, within a day, stores nothing. */
  idempotencyKey?: string | undefined;
  /** The tenant's pending limit. Hookyard's own alerts have none. */
  limitBytes?: number | undefined;
  /** The first try failed, perhaps after it had been stored. */
  isRepeat?: boolean;
}

export type Receipt = { kind: "stored" } | { kind: "duplicate"; traceId: string } | { kind: "refused" };

/** One delivery, as it is handed to a courier. */
export interface Parcel {
  id: string;
  sequence: number;
  /** How many waits of the retry schedule it has used. */
  retries: number;
  envelope: Envelope;
  body: Uint8Array;
}

/** A delivery that fills a round by itself. */
export interface LargeParcel {
  id: string;
  bytes: number;
  /** Its hook's last attempt found the receiver down. */
  isFailing: boolean;
}

/** An attempt, and what should follow from it. */
export interface Report {
  attempt: Attempt;
  /** After a failure. None means that the delivery is dead. */
  retryInMs?: number | undefined;
  /** Whether the rest of the session waits for that retry. */
  holdsSession?: boolean | undefined;
  /** What a failure says about the receiver as a whole. */
  receiver?: { kind: "gone" } | { kind: "busy"; waitMs: number } | { kind: "down"; longestWaitMs: number } | undefined;
}

/** After this long with one round of parcels, a courier starts no more of them and reports back. */
export const ROUND_MS = 2000;
/** For how long a courier starts attempts. The last must end within the 30 s that Cloudflare gives background work. */
export const SHIFT_MS = 4000;

/** What a courier got done. Parcels past the last report, and past the straggler, were not attempted. */
export interface Round {
  reports: Report[];
  /** The next parcel's attempt is still going on. The rest are handed back, so that they do not wait behind it. */
  straggler: boolean;
}

/** An invocation of the delivery Worker, which lends its connections to one hook. */
export interface Courier {
  /** Asked before a large parcel is read from disk. Couriers of any tenant may share one isolate's memory. */
  makeRoom(parcel: LargeParcel): Promise<boolean>;
  /** Attempts parcels one after another, up to the first failure. `disabled`: the hook is switched off for now. */
  carry(parcels: Parcel[], sealedHook: string | undefined): Promise<Round | "disabled">;
  reportOnStraggler(deliveryId: string): Promise<Report>;
}

export type ResendResult = DeliverySummary | "missing" | "command" | "no_payload";

/** The record of non-blocking deliveries for a share of one tenant's sessions. */
export interface OutboxApi extends Erasable {
  /** Returns once the events are on disk. */
  accept(submissions: Submission[]): Promise<Receipt[]>;
  /** Counts events that were refused before they could be submitted. */
  noteMissed(events: number, cause: string): Promise<void>;
  /** Hands the courier the hook's deliveries as they become due. Returns when its shift is over. */
  attend(hookId: string, courier: Courier, shiftMs: number): Promise<void>;
  recordResult(deliveryId: string, result: CommandResult): Promise<void>;

  /** Newest first. `cursor` is a delivery's id. */
  list(query: DeliveryQuery): Promise<DeliverySummary[]>;
  get(deliveryId: string): Promise<Delivery | undefined>;
  backlog(): Promise<Backlog>;

  resend(deliveryId: string): Promise<ResendResult>;
  /** Returns how many dead deliveries are pending again. */
  recover(range: RecoverInput): Promise<number>;
  pause(hook: Addressee, pause: Pause): Promise<void>;
  /** Ends a pause, and any backoff. */
  resume(hookId: string): Promise<void>;

  /** Applies the tenant's configuration now: its retention, and hooks that were changed, enabled or deleted. */
  reconfigure(): Promise<void>;
  eraseSession(session: SessionSelector): Promise<void>;

  /** From a sibling: the hook's receiver asked for a rest. */
  holdOff(hook: Addressee, waitMs: number): Promise<void>;
  /** From a sibling: its part of the tenant's pending bytes. */
  notePending(shard: number, bytes: number): Promise<void>;
}

/**
 * How many outboxes a tenant's sessions are spread over. Under `serve` all objects share one thread, and more than
 * one would only split commits. Changing the number would strand stored deliveries.
 */
export function shardCount(env: Env): number {
  return env.OUTBOX_SHARDS ?? HOSTED_SHARDS;
}

export function outboxAt(env: Env, tenantId: string, shard: number): OutboxApi {
  // The RPC types turn a function parameter into a stub of their own, so the stub is used through the interface.
  return env.OUTBOX.getByName(objectName(tenantId, shard)) as unknown as OutboxApi;
}

export function outboxesOf(env: Env, tenantId: string): OutboxApi[] {
  return Array.from({ length: shardCount(env) }, (_, shard) => outboxAt(env, tenantId, shard));
}

/** A delivery's id ends in its shard. */
export function outboxOfDelivery(env: Env, tenantId: string, deliveryId: string): OutboxApi {
  return outboxAt(env, tenantId, (Number(deliveryId.at(-1)) || 0) % shardCount(env));
}

export function shardOf(env: Env, session: Omit<SessionRef, "tenantId">): number {
  // FNV mixes its high bits best.
  return Math.floor((streamOf(session) / 2 ** 32) * shardCount(env));
}

/** A session as a 32-bit hash. Two sessions that collide only take turns with each other. */
export function streamOf({ sender, sessionId }: Omit<SessionRef, "tenantId">): number {
  return fnv1a(`${sessionId}\n${sender}`);
}
