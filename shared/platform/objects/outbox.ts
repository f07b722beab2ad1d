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
import { type Batching, batchingOf } from "../../protocol/feed.ts";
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
  batching?: Batching | undefined;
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
  /** Set once a batch that held it was refused: the most deliveries that its next may hold. */
  batchLimit: number | null;
  envelope: Envelope;
  body: Uint8Array;
}

/** An attempt, and what should follow from it. */
export interface Report {
  attempt: Attempt;
  /** How many deliveries it was for. */
  count: number;
  /** The batch may have failed for one of its events, or for its size. It goes again at once, in halves. */
  splits?: boolean;
  /** After a failure. None means that the delivery is dead. */
  retryInMs?: number | undefined;
  /** Whether the rest of the session waits for that retry. */
  holdsSession?: boolean | undefined;
  /** What a failure says about the receiver as a whole. */
  receiver?: { kind: "gone" } | { kind: "busy"; waitMs: number } | { kind: "down"; longestWaitMs: number } | undefined;
}

/** After this long with one claim, a deliverer starts no more of its attempts and settles it. */
export const CLAIM_WORK_MS = 2000;
/** For how long a deliverer claims. Its last attempt must end within its 30 s of background work. */
export const DELIVERER_MS = 4000;

/** A deliverer: an invocation of the delivery Worker, which makes the attempts of one hook for an outbox. */
export interface Claimant {
  id: string;
  /** For how much longer it will claim. */
  leftMs: number;
}

/** Deliveries to attempt in order. No other claim has their sessions until this one is settled. */
export interface Claim {
  id: string;
  deliveries: PendingDelivery[];
  /**
   * Set in place of `deliveries` for one large delivery, which is read only when there is memory for it.
   * `isFailing`: the hook's last attempt found the receiver down.
   */
  large?: { bytes: number; isFailing: boolean } | undefined;
  sealedHook: string | undefined;
}

/** What a deliverer got done. The claim's other deliveries are handed back. */
export interface Settlement {
  claimId: string;
  /** The results of the claim's first deliveries, in order. */
  reports: Report[];
  /** This many more are in a slow attempt. The claim stays open for them alone, so that the rest need not wait. */
  stillAttempting?: number;
  /** Why nothing was attempted. */
  obstacle?: "hook_off" | "no_memory" | "fault";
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
  /** Waits until some of the hook's deliveries are due. No claims means that the deliverer should end. */
  claim(hookId: string, claimant: Claimant): Promise<Claim[]>;
  readClaim(hookId: string, claimId: string): Promise<PendingDelivery[]>;
  /** Returns once the attempts are on disk. A claim that the outbox no longer knows is ignored, and so repeated. */
  settle(hookId: string, settlement: Settlement): Promise<void>;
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

export function hookRefOf(hook: Hook, sealed?: string): HookRef {
  return { id: hook.id, name: hook.name, type: hook.handler.type, batching: batchingOf(hook), sealed };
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
  // The RPC types wrap each result, so the stub is used through the interface.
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
