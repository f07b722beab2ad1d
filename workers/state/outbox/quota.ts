import type { DeliveryStatus } from "../../../shared/protocol/delivery.ts";
import { ROW_BYTES } from "./schema.ts";

/** An object holds 10 GB. This leaves room for finished deliveries and idempotency keys, whatever the quotas say. */
const MAX_SHARD_PENDING_BYTES = 5_000_000_000;
/** Siblings are told when an outbox's pending bytes have moved by this share of the tenant's limit. */
const CHANGE_TO_SHARE = 0.01;

const KEY = "quota";

export function bytesWith(sql: SqlStorage, status: DeliveryStatus): number {
  const query = `SELECT total(bytes + count * ${ROW_BYTES}) AS bytes FROM tallies WHERE status = ?`;
  return sql.exec<{ bytes: number }>(query, status).one().bytes;
}

interface State {
  /** By shard. */
  siblingBytes: Record<number, number>;
  toldBytes: number;
  refused: number;
}

/**
 * One outbox's view of its tenant's pending limit. No object may be asked once per event, so each outbox counts
 * its own bytes exactly and hears from its siblings when theirs have moved.
 */
export class Quota {
  #state: State;
  #limitBytes = Number.POSITIVE_INFINITY;

  constructor(
    private readonly sql: SqlStorage,
    private readonly kv: SyncKvStorage,
  ) {
    this.#state = kv.get<State>(KEY) ?? { siblingBytes: {}, toldBytes: 0, refused: 0 };
  }

  get refused(): number {
    return this.#state.refused;
  }

  /** Whether the tenant has room for this outbox to hold that many pending bytes. */
  allows(ownBytes: number, limitBytes: number): boolean {
    this.#limitBytes = limitBytes;
    const tenantBytes = Object.values(this.#state.siblingBytes).reduce((total, bytes) => total + bytes, ownBytes);
    return tenantBytes <= limitBytes && ownBytes <= MAX_SHARD_PENDING_BYTES;
  }

  noteSibling(shard: number, bytes: number): void {
    this.#save({ siblingBytes: { ...this.#state.siblingBytes, [shard]: bytes } });
  }

  /** The pending bytes, if siblings should hear of them. Until an event tells us the limit, they hear of any fall. */
  bytesToShare(): number | undefined {
    const bytes = bytesWith(this.sql, "pending");
    const { toldBytes } = this.#state;
    const fell = bytes < toldBytes && (bytes === 0 || this.#limitBytes === Number.POSITIVE_INFINITY);
    return fell || Math.abs(bytes - toldBytes) >= this.#limitBytes * CHANGE_TO_SHARE ? bytes : undefined;
  }

  told(toldBytes: number): void {
    this.#save({ toldBytes });
  }

  countRefused(events: number): void {
    this.#save({ refused: this.refused + events });
  }

  #save(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    this.kv.put(KEY, this.#state);
  }
}
