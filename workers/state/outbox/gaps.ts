import { GAP_JOIN_MS } from "../../../shared/platform/delivery/backlog.ts";
import type { GapReport } from "../../../shared/platform/objects/outbox.ts";
import type { Gap } from "../../../shared/protocol/delivery.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { claimKey, hasDelivery } from "./events.ts";

const LISTED_GAPS = 100;
const REMEMBERED_EVENTS = 10_000;
/** Few, since they are written at every refusal, and so on a full disk. */
const STORED_EVENTS = 100;
const KEY = "counted";

/** The spans of time in which events did not get into this outbox. */
export class Gaps {
  /** By trace id. An event is submitted twice if some of its feeds are `afterVerdict`, and must count once. */
  readonly #counted = new Lru<string, true>(REMEMBERED_EVENTS);
  /** The last of those, stored with the count. If a restart cuts off their answers, they are submitted again. */
  #latest: string[];

  constructor(
    private readonly sql: SqlStorage,
    private readonly kv: SyncKvStorage,
  ) {
    this.#latest = kv.get<string[]>(KEY) ?? [];
    for (const traceId of this.#latest) this.#counted.set(traceId, true);
  }

  /** True only the first time that it is asked about an event. */
  markCounted(traceId: string): boolean {
    if (this.#counted.get(traceId)) return false;
    this.#counted.set(traceId, true);
    this.#latest = [...this.#latest, traceId].slice(-STORED_EVENTS);
    this.kv.put(KEY, this.#latest);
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
