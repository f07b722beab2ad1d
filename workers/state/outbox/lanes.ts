import type { Addressee } from "../../../shared/platform/objects/outbox.ts";
import { cached } from "../../../shared/util/cached.ts";
import { type Depot, Lane } from "./lane.ts";
import { FULL_PACE, type Pace } from "./pace.ts";

type Row = { lane: number; hook: string; pace: string };

/** An outbox's lanes. What must outlast a restart is stored, and each lane is loaded when it is first needed. */
export class Lanes {
  readonly #loaded = new Map<string, Lane>();

  constructor(private readonly depot: Depot) {}

  loaded(): Lane[] {
    return [...this.#loaded.values()];
  }

  stored(): Lane[] {
    return Array.from(this.depot.sql.exec<Row>("SELECT * FROM lanes"), (row) => this.#load(row));
  }

  find(hookId: string): Lane | undefined {
    const lane = this.#loaded.get(hookId);
    if (lane) return lane;
    const [row] = this.depot.sql.exec<Row>("SELECT * FROM lanes WHERE hook_id = ?", hookId);
    return row && this.#load(row);
  }

  /** Finds or adds the hook's lane, and brings what it knows of the hook up to date. */
  open(hook: Addressee): Lane {
    const known = this.find(hook.id);
    if (known && isSameHook(known.hook, hook)) return known;

    const query = `
      INSERT INTO lanes (hook_id, hook, pace) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET hook = ?2 RETURNING *`;
    const row = this.depot.sql.exec<Row>(query, hook.id, JSON.stringify(hook), JSON.stringify(FULL_PACE)).one();
    const lane = this.#load(row);
    lane.hook = hook;
    return lane;
  }

  setPace(lane: Lane, pace: Pace): void {
    if (pace === lane.pace) return;
    lane.pace = pace;
    this.depot.sql.exec("UPDATE lanes SET pace = ? WHERE lane = ?", JSON.stringify(pace), lane.number);
  }

  /** Forgets the lane if it has no delivery left. */
  removeIfEmpty(lane: Lane): void {
    const { sql } = this.depot;
    const query = "SELECT total(count) AS count FROM tallies WHERE lane = ?";
    if (!lane.isIdle || sql.exec<{ count: number }>(query, lane.number).one().count > 0) return;

    sql.exec("DELETE FROM tallies WHERE lane = ?", lane.number);
    sql.exec("DELETE FROM lanes WHERE lane = ?", lane.number);
    this.#loaded.delete(lane.hook.id);
  }

  #load(row: Row): Lane {
    const hook: Addressee = JSON.parse(row.hook);
    return cached(this.#loaded, hook.id, () => new Lane(row.lane, hook, JSON.parse(row.pace), this.depot));
  }
}

function isSameHook(a: Addressee, b: Addressee): boolean {
  return a.name === b.name && a.type === b.type && a.event === b.event && a.sealed === b.sealed;
}
