import { GAP_JOIN_MS } from "../../../shared/platform/delivery/backlog.ts";
import type { GapReport } from "../../../shared/platform/objects/outbox.ts";
import type { Gap } from "../../../shared/protocol/delivery.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { claimKey, hasDelivery } from "./events.ts";

const LISTED_GAPS = 100;
const REMEMBERED_EVENTS = 10_000;

/** The spans of time in which events did not get into this outbox. */
export class Gaps {
  /** By trace id. An event is submitted twice if some of its feeds are `afterVerdict`, and must count once. */
  readonly #counted = new Lru<string, true>(REMEMBERED_EVENTS);

  constructor(private readonly sql: SqlStorage) {}

  /** True only the first time that it is asked about an event. */
  markCounted(traceId: string): boolean {
    if (this.#counted.get(traceId)) return false;
    this.#counted.set(traceId, true, 1);
    return true;
  }

  /** How many events the report adds: none if it has come before. */
  takeReport({ id, events, unconfirmed }: GapReport, nowMs: number): number {
    if (!claimKey(this.sql, `gap/${id}`, nowMs)) return 0;

    const missing = unconfirmed.filter(({ deliveryId }) => !hasDelivery(this.sql, deliveryId));
    return events + missing.filter(({ traceId }) => this.markCounted(traceId)).length;
  }

  /** Joins the gap before it, if that ended a moment ago. */
  record(events: number, fromMs: number, toMs: number): void {
    const before = "SELECT * FROM gaps WHERE from_ms <= ?1 ORDER BY from_ms DESC LIMIT 1";
    const query = `
      INSERT INTO gaps
      VALUES (coalesce((SELECT from_ms FROM (${before}) WHERE to_ms > ?1 - ${GAP_JOIN_MS}), ?1), ?2, ?3)
      ON CONFLICT DO UPDATE SET to_ms = max(to_ms, ?2), events = events + ?3`;
    this.sql.exec(query, fromMs, toMs, events);
  }

  /** Newest first. */
  list(): Gap[] {
    const query = `SELECT from_ms, to_ms, events FROM gaps ORDER BY from_ms DESC LIMIT ${LISTED_GAPS}`;
    return Array.from(this.sql.exec(query).raw<[number, number, number]>(), ([fromMs, toMs, events]) => ({
      from: new Date(fromMs).toISOString(),
      to: new Date(toMs).toISOString(),
      events,
    }));
  }
}
