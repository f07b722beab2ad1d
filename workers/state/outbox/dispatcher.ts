import type { SpooledSubmission } from "../../../shared/platform/objects/outbox.ts";
import {
  type GapReport,
  type HookRef,
  type MissedEvents,
  type Receipt,
  type Report,
  type Settlement,
  type Submission,
  shardCount,
} from "../../../shared/platform/objects/outbox.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import type { Attempt, WakeMessage } from "../../../shared/protocol/delivery.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { ErasedSessions } from "../erased-sessions.ts";
import type { Alert } from "../raise-alert.ts";
import { sweepRemains } from "../remains.ts";
import { SpoolPositions } from "../spool-positions.ts";
import type { StateEnv } from "../stored-object.ts";
import { Alarm, HEARTBEAT_MS } from "./alarm.ts";
import { nextAlertAtMs, noteAlert } from "./alerts.ts";
import { backoffAfter, HOOK_CONNECTIONS, isHeldUp, isInOutage, waitsUntilMs } from "./backoff.ts";
import { carriesAlert, findDuplicate, hasDelivery, rememberKey, storeEvents } from "./events.ts";
import { Gaps } from "./gaps.ts";
import { GroupCommit } from "./group-commit.ts";
import type { Lane, LaneHost, OpenClaim } from "./lane.ts";
import { Lanes } from "./lanes.ts";
import {
  hastenRetries,
  lanesWithWork,
  nextRetryAtMs,
  type ReadyDelivery,
  readyDueRetries,
  recordAttempt,
} from "./queue.ts";
import { bytesWith, Quota } from "./quota.ts";
import { recount } from "./recount.ts";
import { expireOverdue, nextSweepAtMs, retentionOf, sweepStep } from "./retention.ts";
import { ROW_BYTES } from "./schema.ts";
import { Siblings } from "./siblings.ts";
import { CONTENT_TABLES } from "./wipe.ts";

const SWEEP_SPACING_MS = 5000;
/** For how long a lane rests when its deliverer could attempt nothing. A change to the hook ends the wait. */
const OBSTACLE_WAITS_MS = { hook_off: 60_000, fault: 1500, no_memory: 0 };
const AT_LIMIT = "Pending deliveries are at their limit.";

type Store = (submission: Submission, hasRoom?: boolean) => Receipt;

/** Takes events in, gets them out through their lanes, and records what came of each attempt. */
export class Dispatcher implements LaneHost {
  readonly lanes: Lanes = new Lanes(this);
  readonly quota: Quota;
  readonly gaps: Gaps;
  readonly erased: ErasedSessions;
  readonly alarm: Alarm;
  readonly connections: number;
  /** After a restart, the first alarm sweeps. */
  sweepAtMs = 0;

  readonly #commits = new GroupCommit((writeAll) => this.#commit(writeAll));
  readonly #siblings: Siblings;
  #committedAtMs = 0;
  #closed = false;

  constructor(
    readonly sql: SqlStorage,
    private readonly ctx: DurableObjectState,
    private readonly env: StateEnv,
    readonly tenantId: string,
    readonly shard: number,
  ) {
    this.quota = new Quota(sql, ctx.storage.kv);
    this.gaps = new Gaps(sql, ctx.storage.kv);
    this.erased = new ErasedSessions(ctx.storage.kv);
    this.alarm = new Alarm(ctx.storage);
    this.#siblings = new Siblings(env, tenantId, shard, this.quota);
    this.connections = HOOK_CONNECTIONS / shardCount(env);
  }

  accept(submissions: Submission[], hasRoom: boolean): Promise<Receipt[]> {
    return this.#write((store) =>
      submissions.map((submission) => {
        const receipt = store(submission, hasRoom);
        if (receipt.kind === "refused") this.#countRefusal(submission, AT_LIMIT);
        if (receipt.kind === "disk_full") this.#countRefusal(submission, "The gateway's disk is full.");
        return receipt;
      }),
    );
  }

  /** The device keeps what there is no room for, so only an event that can never fit is a gap. */
  acceptSpooled(spool: string, submissions: SpooledSubmission[]): Promise<boolean> {
    return this.#write((store) => {
      const positions = new SpoolPositions(this.ctx.storage.kv);
      const unseen = positions.unseen(spool, submissions);
      const ids = new Set<string>();
      let taken = 0;
      for (const submission of unseen) {
        // Their ids follow from what the device sent, and so may be in use.
        const deliveries = submission.deliveries.filter(
          ({ id }) => !ids.has(id) && ids.add(id) && !hasDelivery(this.sql, id),
        );
        if (chargeFor(submission) > submission.limitBytes) this.#countRefusal(submission, AT_LIMIT);
        else if (deliveries.length > 0 && store({ ...submission, deliveries }).kind === "refused") break;
        taken++;
      }
      positions.advance(spool, unseen[taken - 1]);
      return taken === unseen.length;
    });
  }

  async #write<Result>(use: (store: Store) => Result): Promise<Result> {
    const filled = new Set<Lane>();
    const laneOf = (hook: HookRef): number => {
      const lane = this.lanes.open(hook);
      filled.add(lane);
      return lane.number;
    };
    const result = await this.#commits.add(() => {
      const taken: Submission[] = [];
      const used = use(this.#storer(taken, Date.now()));
      storeEvents(this.sql, taken, laneOf, Date.now());
      return used;
    });
    for (const lane of filled) lane.dispatch();
    return result;
  }

  #countRefusal({ envelope }: Submission, cause: string): void {
    const nowMs = Date.now();
    const missed = { events: 1, cause, fromMs: nowMs, toMs: nowMs };
    if (this.gaps.markCounted(envelope.traceId)) this.#recordGap(missed);
  }

  /** Adds the submissions that are to be stored to `taken`. */
  #storer(taken: Submission[], nowMs: number): Store {
    let pendingBytes = bytesWith(this.sql, "pending");
    return (submission, hasRoom = true) => {
      const { envelope, limitBytes, isAlert } = submission;
      // It is as if the event had been stored in time to be erased, so the feed has no gap.
      if (this.erased.covers(envelope)) return { kind: "stored" };
      const duplicate = findDuplicate(this.sql, submission, nowMs);
      if (duplicate) return duplicate;

      if (!isAlert && !hasRoom) return { kind: "disk_full" };
      const bytes = chargeFor(submission);
      if (!isAlert && !this.quota.allows(pendingBytes + bytes, limitBytes)) return { kind: "refused" };

      taken.push(submission);
      rememberKey(this.sql, submission, nowMs);
      pendingBytes += bytes;
      return { kind: "stored" };
    };
  }

  reportGaps(reports: readonly GapReport[]): Promise<void> {
    return this.#commits.add(() => {
      for (const report of reports) {
        const events = this.gaps.takeReport(report, Date.now());
        if (events > 0) this.#recordGap({ ...report, events });
      }
    });
  }

  #recordGap({ events, cause, fromMs, toMs }: Omit<MissedEvents, "unconfirmed">): void {
    this.gaps.record(events, fromMs, toMs);
    this.quota.countRefused(events);
    this.#alert({ kind: "deliveries_refused", count: events, cause });
  }

  wake({ hook }: Lane): void {
    const message: WakeMessage = { tenantId: this.tenantId, shard: this.shard, hookId: hook.id };
    this.env.DELIVERY_QUEUE.send(message).catch((error) => logFailure("queue.send_failed", message, error));
  }

  async settle(lane: Lane, settlement: Settlement): Promise<void> {
    const claim = await this.#commits.add(() => this.#settle(lane, settlement, Date.now()));
    // The others come first, or one lane could keep all the memory to itself.
    if (claim?.releaseMemory) for (const other of this.lanes.loaded()) if (other !== lane) other.dispatch();
    lane.dispatch();

    const untilMs = waitsUntilMs(lane.backoff);
    if (untilMs > Date.now()) this.alarm.ringSoon(untilMs);
  }

  #settle(lane: Lane, settlement: Settlement, nowMs: number): OpenClaim | undefined {
    const claim = lane.claims.get(settlement.claimId);
    if (!claim) return undefined;

    let recorded = 0;
    const rows = claim.deliveries.map(({ row }) => row);
    recount(this.sql, rows, () => {
      for (const report of settlement.reports) {
        this.#record(lane, claim.deliveries.slice(recorded, recorded + report.count), report, nowMs);
        recorded += report.count;
      }
    });
    const waitMs = settlement.obstacle && OBSTACLE_WAITS_MS[settlement.obstacle];
    if (waitMs) this.lanes.setBackoff(lane, { ...lane.backoff, backoffUntilMs: nowMs + waitMs });
    lane.release(claim, recorded, settlement);
    return claim;
  }

  #record(lane: Lane, deliveries: readonly ReadyDelivery[], report: Report, nowMs: number): void {
    const { attempt, retryInMs, receiver } = report;
    const { id } = deliveries.at(-1) as ReadyDelivery;
    if (
      recordAttempt(
        this.sql,
        deliveries.map(({ row }) => row),
        report,
        nowMs,
      )
    ) {
      for (const dead of deliveries) this.#alertAbout(lane, "delivery_dead", dead.id, attempt);
    }
    if (retryInMs !== undefined) this.alarm.ringSoon(nowMs + retryInMs);

    const before = lane.backoff;
    this.lanes.setBackoff(lane, backoffAfter(before, report, nowMs));
    const { hook, backoff } = lane;
    if (isInOutage(before) && !isInOutage(backoff)) hastenRetries(this.sql, lane.number, nowMs);
    if (receiver?.kind === "busy") void this.#siblings.tell((sibling) => sibling.holdOff(hook, receiver.waitMs));

    const { paused } = backoff;
    if (paused && !before.paused) {
      this.#alertAbout(lane, "hook_paused", id, attempt);
      void this.#siblings.tell((sibling) => sibling.pause(hook, paused));
    }
  }

  /** After a change that may have fixed it, each of these hooks (or every hook) gets one attempt at once. */
  endBackoff(hookIds?: string[]): void {
    for (const lane of this.lanes.stored().filter(({ hook }) => hookIds?.includes(hook.id) ?? true)) {
      lane.flush();
      if (lane.backoff.backoffUntilMs > 0) this.lanes.setBackoff(lane, { ...lane.backoff, backoffUntilMs: 0 });
    }
    this.tick();
  }

  hasten(lane: Lane): void {
    hastenRetries(this.sql, lane.number, Date.now());
    this.tick();
  }

  /** Does whatever has become due, and sets the alarm for what comes next. */
  tick(): void {
    readyDueRetries(this.sql, Date.now());
    for (const hookId of lanesWithWork(this.sql)) this.lanes.find(hookId)?.dispatch();
    void this.#siblings.sharePending();
    this.scheduleAlarm();
  }

  scheduleAlarm(): void {
    if (this.#closed) return;
    const nowMs = Date.now();
    const waits = lanesWithWork(this.sql)
      .flatMap((id) => this.lanes.find(id) ?? [])
      .map(({ restsUntilMs }) => restsUntilMs);
    // A sweep or an alert that is overdue is being seen to, or has failed. Neither calls for an alarm at once.
    const times = [...waits, nextAlertAtMs(this.sql), this.sweepAtMs].map((atMs) =>
      atMs > nowMs ? atMs : nowMs + HEARTBEAT_MS,
    );
    const shareAtMs = this.quota.bytesToShare() === undefined ? Number.POSITIVE_INFINITY : nowMs + HEARTBEAT_MS;
    this.alarm.ringBy(Math.min(...times, shareAtMs, nextRetryAtMs(this.sql)));
  }

  async sweep(config: TenantConfig): Promise<void> {
    const startMs = Date.now();
    const retention = retentionOf(config, shardCount(this.env));
    const bytesBefore = this.sql.databaseSize;
    let removedAny = false;
    for (let more = true; more && !this.#closed; await scheduler.wait(0)) {
      const held = this.lanes.stored().filter(({ backoff }) => isHeldUp(backoff));
      const expired = expireOverdue(
        this.sql,
        held.map(({ number }) => number),
        Date.now(),
      );
      for (const { hookId, id, attempt } of expired) {
        this.#alertAbout(this.lanes.find(hookId), "delivery_dead", id, attempt);
      }
      const step = sweepStep(this.sql, this.ctx.storage.kv, retention, Date.now());
      more = step.more || expired.length > 0;
      removedAny ||= step.removedAny;
    }
    if (this.#closed) return;
    const rebuildAtMs = sweepRemains(this.ctx.storage, this.env, { tables: CONTENT_TABLES, bytesBefore, removedAny });

    const configured = new Set(config.hooks.map(({ id }) => id));
    for (const lane of this.lanes.stored().filter(({ hook }) => !configured.has(hook.id))) {
      // Nobody can resume a hook that is deleted. Its deliveries go out to be listed as dead.
      if (lane.backoff.paused && !lane.hook.sealed) this.lanes.setBackoff(lane, { ...lane.backoff, paused: undefined });
      if (!lane.backoff.paused) this.lanes.removeIfEmpty(lane);
    }

    // What was written meanwhile may have come too late for this sweep.
    const dueAtMs = this.#committedAtMs >= startMs ? 0 : nextSweepAtMs(this.sql, retention, Date.now());
    this.sweepAtMs = Math.max(Math.min(dueAtMs, rebuildAtMs), Date.now() + SWEEP_SPACING_MS);
    this.tick();
  }

  close(): void {
    this.#closed = true;
    this.#siblings.close();
    for (const lane of this.lanes.loaded()) lane.close();
  }

  #commit(writeAll: () => void): void {
    if (this.#closed) throw new Error("The outbox was erased.");
    try {
      writeAll();
    } catch (error) {
      // This undoes the writes so far, none of which was confirmed, along with what the lanes remember of them.
      logFailure("outbox.write_failed", { tenantId: this.tenantId, shard: this.shard }, error);
      this.ctx.abort("The outbox could not be written.");
    }
    this.#committedAtMs = Date.now();
    this.sweepAtMs = Math.min(this.sweepAtMs, Date.now() + SWEEP_SPACING_MS);
    this.alarm.ringSoon();
    void this.#siblings.sharePending();
  }

  #alertAbout(lane: Lane | undefined, kind: Alert["kind"], deliveryId: string, { message }: Attempt): void {
    // An alert about an alert could go round for ever.
    if (!lane || carriesAlert(this.sql, deliveryId)) return;
    this.#alert({ kind, count: 1, hookId: lane.hook.id, hookName: lane.hook.name, deliveryId, cause: message });
  }

  #alert(alert: Alert): void {
    const nowMs = Date.now();
    noteAlert(this.sql, alert, nowMs);
    this.alarm.ringSoon(nextAlertAtMs(this.sql));
  }
}

/** What an event counts against its tenant's pending limit. */
function chargeFor({ body, deliveries }: Submission): number {
  return deliveries.length * (body.length + ROW_BYTES);
}
