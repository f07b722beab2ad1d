import { Policy } from "../../../../shared/core/policy/policy.ts";
import { callObject } from "../../../../shared/platform/call-object.ts";
import type { Env } from "../../../../shared/platform/objects/env.ts";
import { logOf } from "../../../../shared/platform/objects/log.ts";
import type { Snapshot } from "../../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../../shared/platform/tenancy/cache.ts";
import { type AlertRule, alertRulesOf } from "../../../../shared/protocol/alert.ts";
import { type MachineReport, troublesOf } from "../../../../shared/protocol/coverage.ts";
import { logFailure } from "../../../../shared/util/log.ts";
import { sendAlert } from "../../raise-alert.ts";
import type { Links } from "../links.ts";
import { AlertStore, type Condition } from "./alert-store.ts";
import { grouped, machineConditions, payloadOf, ruleConditions } from "./conditions.ts";
import { Fleet } from "./fleet.ts";

/** When each job is next due, and what it carries over from the last time. */
interface Schedule {
  rulesAtMs?: number | undefined;
  /** When the rules were last asked for. While an alert of theirs is open, they are checked ever less often after that. */
  rulesAskedAtMs?: number;
  lag?: { atMs: number; version: number } | undefined;
  /** The version that every connected machine should have by now. */
  dueVersion?: number;
  newsAtMs?: number | undefined;
  nextTurnMs?: number;
}

interface Parts {
  ctx: DurableObjectState;
  env: Env;
  links: Links;
  sql(): SqlStorage;
  /** None once the tenant is erased, which can happen during any wait. */
  snapshot(): Snapshot | undefined;
}

const SCHEDULE_KEY = "monitor";
const RULES_SCOPE = "rules";
const RULES_WAIT_MS = { least: 2000, most: 60_000 };
/** Longer than it takes to find a machine silent, so that one which has gone to sleep is never said to be behind. */
const LAG_GRACE_MS = 30_000;
/** What happens within this time is told together. */
const GATHER_MS = 500;
// After a burst, alerts go out this far apart, and each takes in more. So a machine that flaps cannot flood a pager.
const NEWS_SPACING_MS = 30_000;
const NEWS_BURST = 20;

/** Watches a tenant's machines and alert rules from the Tenant object's alarm. No event waits for any of it. */
export class Monitor {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get fleet(): Fleet {
    return new Fleet(this.#parts.sql(), this.#parts.links);
  }

  get alerts(): AlertStore {
    return new AlertStore(this.#parts.sql());
  }

  get nextAtMs(): number {
    const { rulesAtMs, lag, newsAtMs } = this.#schedule;
    return Math.min(...[rulesAtMs, lag?.atMs, newsAtMs].filter((atMs) => atMs !== undefined));
  }

  /** Says whether there is anything new for the alarm to do. */
  takeReport(device: string, report: MachineReport | undefined): boolean {
    if (report) this.fleet.save(device, report);
    return this.#reviewMachine(device);
  }

  removeMachine(device: string): void {
    this.fleet.remove(device);
    this.#reviewMachine(device);
  }

  policyChanged(before: Snapshot, after: Snapshot): void {
    const rulesOf = ({ config }: Snapshot): string => JSON.stringify(config.settings.alertRules);
    if (rulesOf(before) !== rulesOf(after) || this.alerts.idsIn(RULES_SCOPE).size > 0) this.#askForRules();
    if (!this.#schedule.lag && !this.#parts.links.isEmpty) this.#awaitVersion(after.version);
  }

  checkRulesSoon(stored: "failures" | "blocks"): number {
    const isWatched = this.#rules.some(({ metric }) => metric.startsWith(stored));
    return isWatched ? this.#askForRules() : Date.now() + RULES_WAIT_MS.least;
  }

  /** A job that fails is tried again later, and holds up no other. */
  async runDue(): Promise<void> {
    const isDue = (atMs: number | undefined): boolean => atMs !== undefined && atMs <= Date.now();
    const { lag, rulesAtMs } = this.#schedule;
    if (lag && isDue(lag.atMs)) this.#checkLag(lag.version);
    if (isDue(rulesAtMs)) await this.#checkRules();
    if (isDue(this.#schedule.newsAtMs)) await this.#tellNews();
  }

  get #schedule(): Schedule {
    return this.#parts.ctx.storage.kv.get(SCHEDULE_KEY) ?? {};
  }

  get #rules(): AlertRule[] {
    const snapshot = this.#parts.snapshot();
    return snapshot ? alertRulesOf(snapshot.config.settings).filter(({ enabled }) => enabled) : [];
  }

  #plan(change: Schedule): void {
    this.#parts.ctx.storage.kv.put(SCHEDULE_KEY, { ...this.#schedule, ...change });
  }

  #set(scope: string, conditions: Condition[]): boolean {
    const isNews = this.alerts.set(scope, conditions, Date.now());
    if (isNews && this.#schedule.newsAtMs === undefined) this.#planNews();
    return isNews;
  }

  #reviewMachine(device: string): boolean {
    const troubles = troublesOf(this.fleet.factsOf(device), this.#schedule.dueVersion ?? 0);
    return this.#set(`device/${device}`, machineConditions(device, troubles));
  }

  #awaitVersion(version: number): void {
    this.#plan({ lag: { atMs: Date.now() + LAG_GRACE_MS, version } });
  }

  #checkLag(dueVersion: number): void {
    this.#plan({ lag: undefined, dueVersion });
    for (const [device, version] of this.#parts.links.policyVersions()) {
      if (version < dueVersion) this.#reviewMachine(device);
    }
    const latest = this.#parts.snapshot()?.version ?? 0;
    if (latest > dueVersion) this.#awaitVersion(latest);
  }

  #askForRules(): number {
    const nowMs = Date.now();
    const rulesAtMs = Math.min(this.#schedule.rulesAtMs ?? Number.POSITIVE_INFINITY, nowMs + RULES_WAIT_MS.least);
    this.#plan({ rulesAtMs, rulesAskedAtMs: nowMs });
    return rulesAtMs;
  }

  /** The schedule keeps a later check until this one has ended well, so that neither a failure nor a restart loses it. */
  async #checkRules(): Promise<void> {
    const { env, snapshot } = this.#parts;
    const { rulesAskedAtMs = 0 } = this.#schedule;
    const waitMs = Math.min(Math.max((Date.now() - rulesAskedAtMs) / 2, RULES_WAIT_MS.least), RULES_WAIT_MS.most);
    this.#plan({ rulesAtMs: Date.now() + waitMs });

    const [rules, config] = [this.#rules, snapshot()?.config];
    if (!config) return;
    const tenantId = config.tenant.id;
    const windows = [...new Set(rules.map(({ windowMinutes }) => windowMinutes))];
    const counts = await callObject(() => logOf(env, tenantId).recentCounts(windows), {
      deadlineAtMs: readDeadline(),
    }).catch((error: unknown) => logFailure("alert.rules_not_checked", { tenantId }, error));
    if (!counts || !snapshot()) return;

    const policy = new Policy(config);
    const running = new Set(config.hooks.filter((hook) => !policy.whyOff(hook)).map(({ id }) => id));
    const conditions = rules
      .flatMap((rule) => ruleConditions(rule, counts.get(rule.windowMinutes) ?? []))
      // A device's own hooks and the pre-processor are not among the tenant's hooks.
      .filter(({ hookId = "" }) => running.has(hookId) || !hookId.startsWith("hook_"));
    this.#set(RULES_SCOPE, conditions);
    const wasAskedAgain = this.#schedule.rulesAskedAtMs !== rulesAskedAtMs;
    if (conditions.length === 0 && !wasAskedAgain) this.#plan({ rulesAtMs: undefined });
  }

  #planNews(): void {
    const nowMs = Date.now();
    const turnMs = Math.max(this.#schedule.nextTurnMs ?? 0, nowMs - NEWS_BURST * NEWS_SPACING_MS);
    this.#plan({ newsAtMs: Math.max(turnMs, nowMs + GATHER_MS), nextTurnMs: turnMs + NEWS_SPACING_MS });
  }

  /** News stays untold until its deliveries are stored. */
  async #tellNews(): Promise<void> {
    const { ctx, env, snapshot } = this.#parts;
    for (const group of grouped(this.alerts.news())) {
      const tenantId = snapshot()?.config.tenant.id;
      if (!tenantId) return;
      try {
        await sendAlert(env, tenantId, payloadOf(group), ctx);
        if (snapshot()) for (const news of group) this.alerts.noteTold(news);
      } catch (error) {
        logFailure("alert.not_raised", { tenantId }, error);
        break;
      }
    }
    if (!snapshot()) return;
    if (this.alerts.hasNews) this.#planNews();
    else this.#plan({ newsAtMs: undefined });
  }
}
