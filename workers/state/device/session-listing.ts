import { callObject } from "../../../shared/platform/call-object.ts";
import { directoryOf } from "../../../shared/platform/objects/directory.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { Limiter } from "../../../shared/util/limiter.ts";
import { logFailure } from "../../../shared/util/log.ts";

export const SESSION_LISTING_SCHEMA = "CREATE TABLE listed_sessions (session_id TEXT PRIMARY KEY) WITHOUT ROWID;";

const LISTED = "SELECT session_id FROM listed_sessions";
const IN_LEDGER = "SELECT session_id FROM commands WHERE state IN ('sent', 'started')";
const CALL_TIMEOUT_MS = 10_000;

interface Parts {
  env: Env;
  sql: SqlStorage;
  tenantId: string;
  device: string;
}

/**
 * Tells the tenant's directory which sessions have commands in this device's ledger, so that erasing a session calls
 * only those devices. A session is listed at its first command and stays listed between commands, so most cost no call.
 */
export class SessionListing {
  readonly #oneAtATime = new Limiter(1);

  constructor(private readonly parts: () => Parts) {}

  /** Lists the sessions that are new in the ledger. If that fails, the next call makes up for it. */
  add(): Promise<void> {
    return this.#update({ removes: false });
  }

  /** Also takes off the sessions whose commands have all ended. */
  tidy(): Promise<void> {
    return this.#update({ removes: true });
  }

  async #update({ removes }: { removes: boolean }): Promise<void> {
    const release = await this.#oneAtATime.acquire();
    const { env, sql, tenantId, device } = this.parts();
    const ids = (query: string): string[] =>
      Array.from(sql.exec<{ session_id: string }>(query), (row) => row.session_id);
    try {
      const added = ids(`${IN_LEDGER} AND session_id NOT IN (${LISTED}) GROUP BY session_id`);
      // Deleted before the call, and inserted after it, so that our table never claims more than the directory has.
      const removed = removes
        ? ids(`DELETE FROM listed_sessions WHERE session_id NOT IN (${IN_LEDGER}) RETURNING session_id`)
        : [];
      if (added.length + removed.length === 0) return;

      const deadlineAtMs = Date.now() + CALL_TIMEOUT_MS;
      await callObject(() => directoryOf(env, tenantId).setDeviceSessions(device, added, removed), { deadlineAtMs });
      for (const sessionId of added) sql.exec("INSERT INTO listed_sessions VALUES (?)", sessionId);
    } catch (error) {
      logFailure("device.sessions_not_listed", { tenantId, device }, error);
    } finally {
      release();
    }
  }
}
