import { scrubbedExcerpt } from "../../../shared/core/privacy/scrub.ts";
import type {
  Claim,
  Claimant,
  GapReport,
  HookRef,
  OutboxApi,
  PendingDelivery,
  Receipt,
  ResendResult,
  Settlement,
  SpooledSubmission,
  Submission,
} from "../../../shared/platform/objects/outbox.ts";
import { loadTenant, readTenant } from "../../../shared/platform/tenancy/cache.ts";
import { reseal } from "../../../shared/platform/tenancy/seal.ts";
import {
  type Backlog,
  type CommandResult,
  type Delivery,
  type DeliveryQuery,
  type DeliverySummary,
  type Pause,
  RESPONSE_EXCERPT_CHARS,
  type RecoverInput,
} from "../../../shared/protocol/delivery.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import { type Alert, raiseAlert } from "../raise-alert.ts";
import { overwriteRemains } from "../remains.ts";
import { StoredObject } from "../stored-object.ts";
import { raiseDueAlerts } from "./alerts.ts";
import { askedToWait, NO_BACKOFF } from "./backoff.ts";
import { Dispatcher } from "./dispatcher.ts";
import { hasDelivery } from "./events.ts";
import { eraseSession, getDelivery, listDeliveries, recoverDeliveries, resendDelivery, summaryOf } from "./history.ts";
import type { Lane } from "./lane.ts";
import { pendingIn, readyAllRetries } from "./queue.ts";
import { MIGRATIONS } from "./schema.ts";
import { EMPTY_BACKLOG, readBacklog } from "./tallies.ts";
import { CONTENT_TABLES } from "./wipe.ts";

const LATE_CALL_MS = 1000;

/** The record of one shard's deliveries. This class takes its calls and its alarm; the dispatcher does the work. */
export class Outbox extends StoredObject implements OutboxApi {
  protected readonly kind = "OUTBOX";
  protected readonly migrations = MIGRATIONS;

  #opened: Dispatcher | undefined;

  get #dispatcher(): Dispatcher {
    this.#opened ??= new Dispatcher(this.sql, this.ctx, this.env, this.tenantId, Number(this.nameParts[1]));
    return this.#opened;
  }

  /** For work that must not bring an erased outbox back. */
  readonly #sqlIfStored = (): SqlStorage | undefined => (this.isEmpty ? undefined : this.sql);

  #laneOf(hookId: string): Lane | undefined {
    return this.isEmpty ? undefined : this.#dispatcher.lanes.find(hookId);
  }

  async accept(submissions: Submission[]): Promise<Receipt[]> {
    const hasRoom = await this.room.exists();
    return this.#dispatcher.accept(submissions, hasRoom);
  }

  async acceptSpooled(spool: string, submissions: SpooledSubmission[]): Promise<boolean> {
    return (await this.room.exists()) && this.#dispatcher.acceptSpooled(spool, submissions);
  }

  async hasDeliveries(deliveryIds: string[]): Promise<boolean[]> {
    return deliveryIds.map((id) => !this.isEmpty && hasDelivery(this.sql, id));
  }

  async reportGaps(reports: GapReport[]): Promise<void> {
    // A call that its sender gave up on may be arriving too, as when this process has been paused.
    if (reports.some(({ unconfirmed }) => unconfirmed.length > 0)) await scheduler.wait(LATE_CALL_MS);
    await this.#dispatcher.reportGaps(reports);
  }

  async claim(hookId: string, claimant: Claimant): Promise<Claim[]> {
    return this.#laneOf(hookId)?.claim(claimant) ?? [];
  }

  async readClaim(hookId: string, claimId: string): Promise<PendingDelivery[]> {
    const lane = this.#laneOf(hookId);
    const claim = lane?.claims.get(claimId);
    return lane && claim ? lane.read(claim) : [];
  }

  async settle(hookId: string, settlement: Settlement): Promise<void> {
    const lane = this.#laneOf(hookId);
    if (lane) await this.#dispatcher.settle(lane, settlement);
  }

  async recordResult(deliveryId: string, result: CommandResult): Promise<void> {
    const tenant = this.isEmpty ? undefined : await loadTenant(this.env, this.tenantId, this.ctx);
    if (!tenant) return;

    const keepsOutput = tenant.config.settings.retention?.payloads !== false;
    const excerpt = (text: string | undefined): string | undefined =>
      text ? scrubbedExcerpt(text, RESPONSE_EXCERPT_CHARS, tenant.scrub) : undefined;
    const kept: CommandResult = {
      ...result,
      message: excerpt(result.message),
      stdout: keepsOutput ? excerpt(result.stdout) : undefined,
      stderr: keepsOutput ? excerpt(result.stderr) : undefined,
    };
    this.#sqlIfStored()?.exec("UPDATE deliveries SET result = ? WHERE id = ?", JSON.stringify(kept), deliveryId);
  }

  list(query: DeliveryQuery): Promise<DeliverySummary[]> {
    return listDeliveries(this.#sqlIfStored, query);
  }

  async get(deliveryId: string): Promise<Delivery | undefined> {
    return this.isEmpty ? undefined : getDelivery(this.sql, deliveryId);
  }

  async backlog(): Promise<Backlog> {
    return this.isEmpty ? EMPTY_BACKLOG : readBacklog(this.sql, this.#dispatcher, Date.now());
  }

  async resend(deliveryId: string, idempotencyKey?: string): Promise<ResendResult> {
    if (this.isEmpty) return "missing";
    const result = resendDelivery(this.sql, deliveryId, idempotencyKey, Date.now());
    if (typeof result !== "object") return result;
    this.#dispatcher.endBackoff([result.hookId]);
    return summaryOf(this.sql, deliveryId);
  }

  async recover(period: Omit<RecoverInput, "hookId">, hookIds: string[]): Promise<Record<string, number>> {
    if (this.isEmpty) return {};
    const recovered = recoverDeliveries(this.sql, period, hookIds, Date.now());
    this.#dispatcher.endBackoff(hookIds);
    return recovered;
  }

  async retryNow(hookId: string): Promise<number> {
    const lane = this.#laneOf(hookId);
    if (!lane) return 0;
    readyAllRetries(this.sql, lane.number, Date.now());
    lane.flush();
    this.#dispatcher.lanes.setBackoff(lane, { ...lane.backoff, backoffUntilMs: 0, askedUntilMs: 0 });
    this.#dispatcher.tick();
    return pendingIn(this.sql, lane.number);
  }

  async pause(hook: HookRef, pause: Pause): Promise<void> {
    const { lanes } = this.#dispatcher;
    const lane = lanes.find(hook.id) ?? lanes.open(hook);
    lanes.setBackoff(lane, { ...lane.backoff, paused: lane.backoff.paused ?? pause });
  }

  async resume(hookId: string): Promise<void> {
    const lane = this.#laneOf(hookId);
    if (!lane) return;
    this.#dispatcher.lanes.setBackoff(lane, NO_BACKOFF);
    this.#dispatcher.hasten(lane);
  }

  async holdOff(hook: HookRef, waitMs: number): Promise<void> {
    const { lanes } = this.#dispatcher;
    const lane = lanes.find(hook.id) ?? lanes.open(hook);
    lanes.setBackoff(lane, askedToWait(lane.backoff, waitMs, Date.now()));
  }

  async notePending(shard: number, bytes: number): Promise<void> {
    if (!this.isEmpty || bytes > 0) this.#dispatcher.quota.noteSibling(shard, bytes);
  }

  async reconfigure(): Promise<void> {
    if (this.isEmpty) return;
    this.#dispatcher.endBackoff();
    await this.#sweep();
  }

  async reseal(): Promise<void> {
    if (this.isEmpty) return;
    const { lanes } = this.#dispatcher;
    for (const { hook } of lanes.stored()) {
      if (hook.sealed) lanes.open({ ...hook, sealed: reseal(this.env, this.tenantId, hook.sealed) });
    }
    overwriteRemains(this.ctx.storage, { tables: ["lanes"], bytesBefore: this.sql.databaseSize });
  }

  async eraseSession(session: SessionSelector): Promise<void> {
    this.#dispatcher.erased.add(session, Date.now());
    const bytesBefore = this.sql.databaseSize;
    const foundAny = await eraseSession(this.#sqlIfStored, session);
    if (this.isEmpty) return;
    if (foundAny) overwriteRemains(this.ctx.storage, { tables: CONTENT_TABLES, bytesBefore });
    this.#dispatcher.tick();
  }

  override async erase(): Promise<void> {
    this.#opened?.close();
    this.#opened = undefined;
    await super.erase();
  }

  /** Also what restarts delivery after a crash: an alarm is set for as long as anything is pending. */
  override async alarm(): Promise<void> {
    if (this.isEmpty) return;
    const dispatcher = this.#dispatcher;
    dispatcher.alarm.rang();
    dispatcher.tick();

    if (Date.now() >= dispatcher.sweepAtMs) await this.#sweep();
    const raise = (alert: Alert): Promise<void> => raiseAlert(this.env, this.tenantId, alert, this.ctx);
    if (this.#opened === dispatcher) await raiseDueAlerts(this.sql, raise, Date.now());
    dispatcher.scheduleAlarm();
  }

  async #sweep(): Promise<void> {
    const dispatcher = this.#dispatcher;
    const tenant = await readTenant(this.env, this.tenantId);
    // An event that was in flight while its tenant was being deleted has brought this object back.
    if (!tenant) await this.erase();
    else await dispatcher.sweep(tenant.config);
  }
}
