import type { AgentName } from "../../protocol/agent.ts";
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
import type { DialectName, Hook } from "../../protocol/hook.ts";
import type { SessionRef, SessionSelector } from "../../protocol/session.ts";
import type { TraceContext } from "../../protocol/trace-context.ts";
import { fnv1a } from "../../util/fnv.ts";
import { type Erasable, type Namespace, objectName } from "./object.ts";

/** Enough for a tenant's event rate on Cloudflare. A delivery's id has one digit for its shard. */
const HOSTED_SHARDS = 4;

/** What the deliveries of one event have in common. */
export interface Envelope extends TraceContext {
  /** Format 1 stored none, and had one agent for each format. */
  agent?: AgentName;
  dialect: DialectName;
  event: string;
  sender: string;
  sessionId: string;
  traceId: string;
  headers?: Record<string, string> | undefined;
  /** For an event from a device's spool, which may be long past. The time in which a command must start counts from here. */
  uploadedAtMs?: number;
}

/** What an outbox knows of a hook. A deliverer reads the rest from the tenant's configuration, as it is by then. */
export interface HookRef {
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
  deliveries: { id: string; hook: HookRef }[];
  /** A digest. A second submission with the same one, within a day, stores nothing. */
  idempotencyKey?: string | undefined;
  /** The tenant's pending limit. */
  limitBytes: number;
  /** Hookyard's own alerts are stored whatever the limit. One that fails is raised again, and so is no gap. */
  isAlert?: boolean;
  /** The first try failed, perhaps after it had been stored. */
  isRepeat?: boolean;
}

/** `position` rises within one run of a device's spool. */
export type SpooledSubmission = Submission & { position: number };

export type Receipt =
  { kind: "stored" } | { kind: "duplicate"; traceId: string } | { kind: "refused" } | { kind: "disk_full" };

/** Events that are missing from a feed. */
export interface MissedEvents {
  events: number;
  /** More events, whose call failed. Each counts only if its delivery is not there. */
  unconfirmed: { traceId: string; deliveryId: string }[];
  /** Of the latest. */
  cause: string;
  fromMs: number;
  toMs: number;
}

/** A report counts once, however often it is sent. */
export type GapReport = MissedEvents & { id: string };

/** One delivery, as it is handed to a deliverer. */
export interface PendingDelivery {
  id: string;
  sequence: number;
  /** How many waits of the retry schedule it has used. */
  retries: number;
  envelope: Envelope;
  body: Uint8Array;
}

/** A delivery that fills a batch by itself. */
export interface LargeDelivery {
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

/** After this long with one batch of deliveries, a deliverer starts no more of them and reports back. */
export const BATCH_MS = 2000;
/** For how long an outbox may use a deliverer. The last attempt must end within its 30 s of background work. */
export const DELIVERER_LEASE_MS = 4000;

/** What a deliverer got done. Deliveries past the last report, and past a slow attempt, were not attempted. */
export interface BatchResult {
  reports: Report[];
  /** The next delivery's attempt is still going on. The rest are handed back, so that they do not wait behind it. */
  hasSlowAttempt: boolean;
}

/** An invocation of the delivery Worker, which makes the attempts of one hook for an outbox. */
export interface Deliverer {
  /** Asked before a large delivery is read from disk. Deliverers of any tenant may share one isolate's memory. */
  reserveMemory(delivery: LargeDelivery): Promise<boolean>;
  /** Attempts deliveries one after another, up to the first failure. `disabled`: the hook is switched off for now. */
  attemptBatch(deliveries: PendingDelivery[], sealedHook: string | undefined): Promise<BatchResult | "disabled">;
  awaitSlowAttempt(deliveryId: string): Promise<Report>;
}

export type ResendResult = DeliverySummary | "missing" | "command" | "no_payload";

export interface OutboxBinding {
  OUTBOX: Namespace<OutboxApi>;
  /** How many outboxes a tenant has, if not four. Only `serve` sets it. */
  OUTBOX_SHARDS?: number;
}

/** The record of non-blocking deliveries for a share of one tenant's sessions. */
export interface OutboxApi extends Erasable {
  /** Returns once the events are on disk. */
  accept(submissions: Submission[]): Promise<Receipt[]>;
  /** Stores those that it has not had, in order, until it is full. Returns whether it now has them all. */
  acceptSpooled(spool: string, submissions: SpooledSubmission[]): Promise<boolean>;
  hasDeliveries(deliveryIds: string[]): Promise<boolean[]>;
  reportGaps(reports: GapReport[]): Promise<void>;
  /** Hands the deliverer the hook's deliveries as they become due. Returns when the lease is over. */
  deliverThrough(hookId: string, deliverer: Deliverer, leaseMs: number): Promise<void>;
  recordResult(deliveryId: string, result: CommandResult): Promise<void>;

  /** Newest first. `cursor` is a delivery's id. */
  list(query: DeliveryQuery): Promise<DeliverySummary[]>;
  get(deliveryId: string): Promise<Delivery | undefined>;
  backlog(): Promise<Backlog>;

  /** A repeat with the same key changes nothing. */
  resend(deliveryId: string, idempotencyKey?: string): Promise<ResendResult>;
  /** Returns, for each hook that had any, how many dead deliveries are pending again. */
  recover(period: Omit<RecoverInput, "hookId">, hookIds: string[]): Promise<Record<string, number>>;
  /** Ends a backoff and every wait for a retry, but not a pause. Returns how many deliveries are pending. */
  retryNow(hookId: string): Promise<number>;
  pause(hook: HookRef, pause: Pause): Promise<void>;
  /** Ends a pause, and any backoff. */
  resume(hookId: string): Promise<void>;

  /** Applies the tenant's configuration now: its retention, and hooks that were changed, enabled or deleted. */
  reconfigure(): Promise<void>;

  /** Encrypts the devices' hooks that it holds with the current key. */
  reseal(): Promise<void>;
  eraseSession(session: SessionSelector): Promise<void>;

  /** From another of the tenant's outboxes: the hook's receiver asked us to wait. */
  holdOff(hook: HookRef, waitMs: number): Promise<void>;
  /** From another of the tenant's outboxes: its part of the tenant's pending bytes. */
  notePending(shard: number, bytes: number): Promise<void>;
}

/**
 * How many outboxes a tenant's sessions are spread over. Under `serve` all objects share one thread, and more than
 * one would only split commits. Changing the number would strand stored deliveries.
 */
export function shardCount(env: OutboxBinding): number {
  return env.OUTBOX_SHARDS ?? HOSTED_SHARDS;
}

export function hookRefOf({ id, name, handler, event }: Hook, sealed?: string): HookRef {
  return { id, name, type: handler.type, event, sealed };
}

/** Names an outbox. Unlike a stub, it can be used in a later request. */
export interface OutboxRef {
  env: OutboxBinding;
  tenantId: string;
  shard: number;
}

export function outboxKey({ tenantId, shard }: OutboxRef): string {
  return `${tenantId}/${shard}`;
}

export function outboxAt(env: OutboxBinding, tenantId: string, shard: number): OutboxApi {
  // The RPC types turn a function parameter into a stub of their own, so the stub is used through the interface.
  return env.OUTBOX.getByName(objectName(tenantId, shard)) as unknown as OutboxApi;
}

export function outboxesOf(env: OutboxBinding, tenantId: string): OutboxApi[] {
  return Array.from({ length: shardCount(env) }, (_, shard) => outboxAt(env, tenantId, shard));
}

/** A delivery's id ends in its shard. */
export function outboxOfDelivery(env: OutboxBinding, tenantId: string, deliveryId: string): OutboxApi {
  return outboxAt(env, tenantId, (Number(deliveryId.at(-1)) || 0) % shardCount(env));
}

export function shardOf(env: OutboxBinding, session: Omit<SessionRef, "tenantId">): number {
  // FNV mixes its high bits best.
  return Math.floor((sessionHash(session) / 2 ** 32) * shardCount(env));
}

/** A session as a 32-bit hash. Two sessions that collide are only delivered one after the other. */
export function sessionHash({ sender, sessionId }: Omit<SessionRef, "tenantId">): number {
  return fnv1a(`${sessionId}\n${sender}`);
}
