import type { DeviceCall, ReportAddress } from "../../../shared/protocol/device-call.ts";

export const LEDGER_SCHEMA = `
  CREATE TABLE commands (
    id TEXT PRIMARY KEY, instance TEXT, state TEXT, at_ms INTEGER, sender TEXT, session_id TEXT, report TEXT
  ) WITHOUT ROWID;
  CREATE INDEX commands_by_state ON commands (state, at_ms);`;

/** `sent` may or may not have started. */
export type CommandState = "sent" | "started" | "ended";

export interface Entry {
  id: string;
  /** The run of the client that it was sent to. */
  instance: string;
  state: CommandState;
  sender: string;
  sessionId: string;
  report: ReportAddress;
}

/** Far longer than a command can be sent for, so forgetting one cannot lead to a second run. */
const KEEP_MS = 3_600_000;
const COLUMNS = "id, instance, state, sender, session_id AS sessionId, report";

/** The background commands that were sent to the device. An entry is on disk before its frame leaves. */
export class Ledger {
  constructor(private readonly sql: SqlStorage) {}

  find(id: string): Entry | undefined {
    return this.#select("id = ?", id)[0];
  }

  /** The commands whose result can no longer come, because the run that started them is over. */
  orphans(liveInstances: readonly (string | undefined)[]): Entry[] {
    const live = JSON.stringify(liveInstances.filter((instance) => instance !== undefined));
    return this.#select("state = 'started' AND instance NOT IN (SELECT value FROM json_each(?))", live);
  }

  add(call: Omit<DeviceCall, "payload">, instance: string, state: CommandState): void {
    const row = [
      call.callId,
      instance,
      state,
      Date.now(),
      call.sender,
      call.sessionId,
      JSON.stringify(call.report ?? {}),
    ];
    this.sql.exec("INSERT OR REPLACE INTO commands VALUES (?, ?, ?, ?, ?, ?, ?)", ...row);
    this.prune();
  }

  markStarted(id: string, instance: string): void {
    this.sql.exec(
      "UPDATE commands SET state = 'started' WHERE id = ? AND instance = ? AND state = 'sent'",
      id,
      instance,
    );
  }

  markEnded(id: string): void {
    this.sql.exec("UPDATE commands SET state = 'ended', session_id = '', report = '{}' WHERE id = ?", id);
  }

  remove(id: string): void {
    this.sql.exec("DELETE FROM commands WHERE id = ?", id);
  }

  /** The entry stays, without what it knew of the session, so that the command still cannot run again. False if there was none. */
  forgetSession(sessionId: string, sender: string | undefined): boolean {
    const blank = "UPDATE commands SET state = 'ended', session_id = '', report = '{}'";
    const update = `${blank} WHERE session_id = ?1 AND (?2 IS NULL OR sender = ?2)`;
    return this.sql.exec(update, sessionId, sender ?? null).rowsWritten > 0;
  }

  prune(): void {
    this.sql.exec("DELETE FROM commands WHERE state IN ('sent', 'ended') AND at_ms < ?", Date.now() - KEEP_MS);
  }

  #select(condition: string, value: string | null): Entry[] {
    const query = `SELECT ${COLUMNS} FROM commands WHERE ${condition}`;
    const rows = this.sql.exec<Omit<Entry, "report"> & { report: string }>(query, value);
    return Array.from(rows, (row) => ({ ...row, report: JSON.parse(row.report) }));
  }
}
