import type { Envelope, HookRef, ResendResult } from "../../../shared/platform/objects/outbox.ts";
import type {
  Attempt,
  Delivery,
  DeliveryQuery,
  DeliveryStatus,
  DeliverySummary,
  Hold,
  RecoverInput,
} from "../../../shared/protocol/delivery.ts";
import type { HandlerType } from "../../../shared/protocol/handler.ts";
import { firstIdAt, timeOfId } from "../../../shared/protocol/ids.ts";
import { TRACE_PAYLOAD_CHARS } from "../../../shared/protocol/limits.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import { type ReceiverBackoff, waitsUntilMs } from "./backoff.ts";
import { claimKey } from "./events.ts";
import { recount } from "./recount.ts";
import { ROW_BYTES, WITH_ENVELOPES } from "./schema.ts";
import { wipeStored } from "./wipe.ts";

/** Long scans go by this many rows, and let events in between. That spares every event an index for each filter. */
const WINDOW_ROWS = 5000;
/** Likewise for erasure, which rewrites what it removes. */
const ERASURE_STEP_BYTES = 1_000_000;

/** More than is shown in any script, so that a secret which spans the cut can still be recognised. */
const SHOWN_BYTES = 4 * TRACE_PAYLOAD_CHARS;

type Row = {
  id: string;
  sequence: number;
  type: HandlerType;
  bytes: number;
  status: DeliveryStatus;
  queue_state: string | null;
  at_ms: number;
  attempt_count: number;
  attempt_lines: string;
  result: string | null;
  envelope: string;
  stored_in: number;
  body_at: number;
  hook: string;
  backoff: string;
};

const SELECT = `SELECT * FROM ${WITH_ENVELOPES} CROSS JOIN lanes USING (lane)`;

/** Ranges of ids, newest first, each with `from <= id < to`. `sql` gives nothing once the outbox is erased. */
async function* windows(
  sql: () => SqlStorage | undefined,
  { since, until, cursor }: { since?: string | undefined; until?: string | undefined; cursor?: string | undefined },
): AsyncGenerator<[sql: SqlStorage, from: string, to: string]> {
  const [first, end] = idRange(since, until);
  const query = `SELECT id FROM deliveries WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 1 OFFSET ${WINDOW_ROWS}`;

  let to = cursor !== undefined && cursor < end ? cursor : end;
  for (let open = sql(); open; open = sql()) {
    const [edge] = open.exec<{ id: string }>(query, first, to);
    yield [open, edge?.id ?? first, to];
    if (!edge) return;
    to = edge.id;
    await scheduler.wait(0);
  }
}

export async function listDeliveries(
  storage: () => SqlStorage | undefined,
  query: DeliveryQuery,
): Promise<DeliverySummary[]> {
  const filters = Object.entries({
    status: query.status,
    hook_id: query.hook,
    "envelope ->> 'event'": query.event,
    "envelope ->> 'sender'": query.sender,
    "coalesce(envelope ->> 'agent', envelope ->> 'dialect')": query.agent,
    "envelope ->> 'sessionId'": query.session,
    [`substr(envelope ->> 'sessionId', 1, ${[...(query.sessionPrefix ?? "")].length})`]: query.sessionPrefix,
    "envelope ->> 'traceId'": query.trace,
  }).filter(([, value]) => value !== undefined);
  // The `+` keeps SQLite on the index of ids.
  const conditions = filters.map(([column]) => ` AND +${column} = ?`).join("");
  const select = `${SELECT} WHERE id >= ? AND id < ?${conditions} ORDER BY id DESC LIMIT ?`;

  const found: DeliverySummary[] = [];
  for await (const [sql, from, to] of windows(storage, query)) {
    const values = [from, to, ...filters.map(([, value]) => value), query.limit - found.length];
    found.push(...Array.from(sql.exec<Row>(select, ...values), summarize));
    if (found.length >= query.limit) break;
  }
  return found;
}

export function getDelivery(sql: SqlStorage, id: string): Delivery | undefined {
  const [row] = sql.exec<Row>(`${SELECT} WHERE id = ?`, id);
  if (!row) return undefined;

  const query = "SELECT substr(body, ?, ?) AS start FROM events WHERE sequence = ? AND body IS NOT NULL";
  const [body] = sql.exec<{ start: ArrayBuffer }>(
    query,
    row.body_at + 1,
    Math.min(row.bytes, SHOWN_BYTES),
    row.stored_in,
  );
  const payload = body && new TextDecoder().decode(body.start);
  return {
    ...summarize(row),
    attempts: attemptsOf(row),
    payload: payload?.startsWith("\0") ? undefined : payload,
  };
}

function attemptsOf({ attempt_lines }: Row): Attempt[] {
  return attempt_lines
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

function summarize(row: Row): DeliverySummary {
  const hook: HookRef = JSON.parse(row.hook);
  const { dialect, agent = dialect, event, sender, sessionId, traceId }: Envelope = JSON.parse(row.envelope);
  const at = new Date(row.at_ms).toISOString();
  return {
    id: row.id,
    status: row.status,
    hold: holdOf(row),
    hookId: hook.id,
    hookName: hook.name,
    type: row.type,
    agent,
    dialect,
    event,
    sender,
    sessionId,
    traceId,
    sequence: row.sequence,
    acceptedAt: new Date(timeOfId(row.id)).toISOString(),
    nextAttemptAt: row.queue_state === "waiting" || row.queue_state === "holding" ? at : undefined,
    finishedAt: row.status === "pending" ? undefined : at,
    payloadBytes: row.bytes,
    attemptCount: row.attempt_count,
    lastAttempt: attemptsOf(row).at(-1),
    result: row.result === null ? undefined : JSON.parse(row.result),
  };
}

function holdOf({ status, queue_state, backoff: stored }: Row): Hold | undefined {
  if (status !== "pending") return undefined;
  const backoff: ReceiverBackoff = JSON.parse(stored);
  if (backoff.paused) return "paused";
  if (queue_state === "held") return "earlier";
  return waitsUntilMs(backoff) > Date.now() ? "backoff" : undefined;
}

/** Keeps the attempts in the last 50,000 characters, so that no number of resends can overfill a row. */
const RECENT_ATTEMPTS = `iif(length(attempt_lines) <= 50000, attempt_lines,
  substr(attempt_lines, length(attempt_lines) - 50000 + instr(substr(attempt_lines, -50000), char(10)) + 1))`;
const START_OVER = `
  status = 'pending', queue_state = 'ready', at_ms = ?, retries = 0, hastened = 0, batch_limit = NULL,
  attempt_lines = ${RECENT_ATTEMPTS}`;

function startOver(sql: SqlStorage, condition: string, values: string[], nowMs: number): void {
  const rows = Array.from(
    sql.exec<{ row: number }>(`SELECT row FROM deliveries WHERE ${condition}`, ...values),
    ({ row }) => row,
  );
  recount(sql, rows, () => sql.exec(`UPDATE deliveries SET ${START_OVER} WHERE ${condition}`, nowMs, ...values));
}

/** A finished delivery starts its schedule again. One that waits for a retry gets it now. */
export function resendDelivery(
  sql: SqlStorage,
  id: string,
  idempotencyKey: string | undefined,
  nowMs: number,
): ResendResult {
  const delivery = getDelivery(sql, id);
  if (!delivery) return "missing";
  if (delivery.type === "command") return "command";
  if (delivery.payload === undefined) return "no_payload";

  if (idempotencyKey === undefined || claimKey(sql, `resend/${id}/${idempotencyKey}`, nowMs)) {
    startOver(sql, "id = ? AND queue_state IS NOT 'held'", [id], nowMs);
  }
  return summaryOf(sql, id);
}

export function summaryOf(sql: SqlStorage, id: string): DeliverySummary {
  return summarize(sql.exec<Row>(`${SELECT} WHERE id = ?`, id).one());
}

/** One statement, so that a session's deliveries become ready together and go out in order. */
export function recoverDeliveries(
  sql: SqlStorage,
  { since, until }: Omit<RecoverInput, "hookId">,
  hookIds: string[],
  nowMs: number,
): Record<string, number> {
  const chosen = `status = 'dead' AND queue_state IS NULL AND type != 'command' AND +id >= ? AND +id < ?
    AND lane IN (SELECT lane FROM lanes WHERE hook_id IN (SELECT value FROM json_each(?)))`;
  const values = [...idRange(since, until), JSON.stringify(hookIds)];

  const count = `SELECT hook_id, count(*) FROM deliveries CROSS JOIN lanes USING (lane) WHERE ${chosen} GROUP BY 1`;
  const counts = Object.fromEntries(sql.exec(count, ...values).raw<[string, number]>());
  startOver(sql, chosen, values, nowMs);
  return counts;
}

function idRange(since: string | undefined, until: string | undefined): [from: string, to: string] {
  const idAt = (time: string): string => firstIdAt("dlv", Math.max(Date.parse(time), 0));
  return [since === undefined ? "" : idAt(since), until === undefined ? "~" : idAt(until)];
}

/** Returns whether the session had any event here. */
export async function eraseSession(
  storage: () => SqlStorage | undefined,
  { sender, sessionId }: SessionSelector,
): Promise<boolean> {
  const query = `
    SELECT stored_in AS sequence, max(body_at + bytes) AS bytes FROM ${WITH_ENVELOPES}
    WHERE id >= ?1 AND id < ?2 AND envelope ->> 'sessionId' = ?3 AND (?4 IS NULL OR envelope ->> 'sender' = ?4)
    GROUP BY stored_in ORDER BY stored_in DESC`;

  let foundAny = false;
  let stepBytes = 0;
  for await (const [sql, from, to] of windows(storage, {})) {
    const events = sql.exec<{ sequence: number; bytes: number }>(query, from, to, sessionId, sender ?? null).toArray();
    for (const { sequence, bytes } of events) {
      if (!storage()) return false;
      wipeStored(sql, sequence);
      foundAny = true;
      stepBytes += bytes + ROW_BYTES;
      if (stepBytes < ERASURE_STEP_BYTES) continue;
      stepBytes = 0;
      await scheduler.wait(0);
    }
  }
  return foundAny;
}
