import type { HookRef } from "../../../shared/platform/objects/outbox.ts";
import { cached } from "../../../shared/util/cached.ts";
import { NO_BACKOFF, type ReceiverBackoff } from "./backoff.ts";
import { Lane, type LaneHost } from "./lane.ts";

type Row = { lane: number; hook: string; backoff: string };

/** An outbox's lanes. What must outlast a restart is stored, and each lane is loaded when it is first needed. */
export class Lanes {
  readonly #loaded = new Map<string, Lane>();

  constructor(private readonly host: LaneHost) {}

  loaded(): Lane[] {
    return [...this.#loaded.values()];
  }

  stored(): Lane[] {
    return Array.from(this.host.sql.exec<Row>("SELECT * FROM lanes"), (row) => this.#load(row));
  }

  find(hookId: string): Lane | undefined {
    const lane = this.#loaded.get(hookId);
    if (lane) return lane;
    const [row] = this.host.sql.exec<Row>("SELECT * FROM lanes WHERE hook_id = ?", hookId);
    return row && this.#load(row);
  }

  /** Finds or adds the hook's lane, and brings what it knows of the hook up to date. */
  open(hook: HookRef): Lane {
    const known = this.find(hook.id);
    if (known && isSameHook(known.hook, hook)) return known;

    const query = `
      INSERT INTO lanes (hook_id, hook, backoff) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET hook = ?2 RETURNING *`;
    const row = this.host.sql.exec<Row>(query, hook.id, JSON.stringify(hook), JSON.stringify(NO_BACKOFF)).one();
    const lane = this.#load(row);
    lane.hook = hook;
    return lane;
  }

  setBackoff(lane: Lane, backoff: ReceiverBackoff): void {
    if (backoff === lane.backoff) return;
    lane.backoff = backoff;
    this.host.sql.exec("UPDATE lanes SET backoff = ? WHERE lane = ?", JSON.stringify(backoff), lane.number);
  }

  /** Forgets the lane if it has no delivery left. */
  removeIfEmpty(lane: Lane): void {
    const { sql } = this.host;
    const query = "SELECT total(count) AS count FROM tallies WHERE lane = ?";
    if (lane.claims.size > 0 || sql.exec<{ count: number }>(query, lane.number).one().count > 0) return;

    sql.exec("DELETE FROM tallies WHERE lane = ?", lane.number);
    sql.exec("DELETE FROM lanes WHERE lane = ?", lane.number);
    this.#loaded.delete(lane.hook.id);
    lane.close();
  }

  #load(row: Row): Lane {
    const hook: HookRef = JSON.parse(row.hook);
    return cached(this.#loaded, hook.id, () => new Lane(row.lane, hook, JSON.parse(row.backoff), this.host));
  }
}

function isSameHook(a: HookRef, b: HookRef): boolean {
  return (
    a.name === b.name &&
    a.type === b.type &&
    a.sealed === b.sealed &&
    a.batching?.maxEvents === b.batching?.maxEvents &&
    a.batching?.maxWaitMs === b.batching?.maxWaitMs
  );
}
