import { findEvent, unknownEventMessage } from "../../shared/core/formats/events.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import { logOf, MAX_BATCH_DELAY_MS, retentionOf } from "../../shared/platform/objects/log.ts";
import type { LivePage, LiveQuery, TraceFilter, TracePage, TraceQuery } from "../../shared/protocol/activity.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { timeOfId } from "../../shared/protocol/ids.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../shared/protocol/limits.ts";
import type { Trace } from "../../shared/protocol/trace.ts";
import { logFailure } from "../../shared/util/log.ts";

const TRACE_ID = /^[a-z]+_0[0-9a-f]{27}$/;
const CURSOR = /^[a-z]*_0[0-9a-f]{11,27}$/;

/** After this long, a search returns what it has found, with a cursor to go on from. */
const SEARCH_MS = 2000;
/** Even the longest payloads then fit the 32 MiB that a call to an object can return. */
const MAX_PAYLOADS_A_PAGE = 200;
const STORING_MS = 1000;
/** For an event that came a while ago, and may have been answered only now. */
const LATE_ANSWER_WAIT_MS = 500;

export async function listTraces(env: Env, config: TenantConfig, query: TraceQuery): Promise<TracePage> {
  const { cursor, limit: wanted, include, ...asked } = query;
  const limit = include ? Math.min(wanted, MAX_PAYLOADS_A_PAGE) : wanted;
  if (cursor !== undefined && !CURSOR.test(cursor)) {
    throw GatewayError.invalid([{ path: "cursor", message: "Use the `nextCursor` of the page before" }]);
  }

  const log = logOf(env, config.tenant.id);
  const filter = checkedFilter(asked, config);
  const endMs = Date.now() + SEARCH_MS;

  const first = await log.list(filter, { cursor, limit, include });
  const data = [...first.data];
  let { nextCursor } = first;
  while (nextCursor !== undefined && data.length < limit && Date.now() < endMs) {
    const more = await log.list(filter, { cursor: nextCursor, limit: limit - data.length, include });
    data.push(...more.data);
    nextCursor = more.nextCursor;
  }
  return { data, nextCursor, liveCursor: first.liveCursor };
}

export function followTraces(env: Env, config: TenantConfig, query: LiveQuery): Promise<LivePage> {
  const { cursor, waitMs, ...filter } = query;
  return logOf(env, config.tenant.id).follow(checkedFilter(filter, config), cursor, waitMs);
}

/** For when keys have stopped working. If it fails, their calls are refused all the same, at the end of their wait. */
export async function interruptFollowers(env: Env, tenantId: string): Promise<void> {
  await logOf(env, tenantId)
    .interruptFollowers()
    .catch((error: unknown) => logFailure("followers.not_interrupted", { tenantId }, error));
}

export async function getTrace(env: Env, config: TenantConfig, id: string, waitMs?: number): Promise<Trace> {
  const ageMs = Date.now() - timeOfId(id);
  const mayExist = TRACE_ID.test(id) && ageMs <= retentionOf(config).keepMs;
  const trace = mayExist ? await logOf(env, config.tenant.id).get(id, waitMs ?? arrivalWaitMs(ageMs)) : undefined;
  if (trace) return trace;

  const hint =
    mayExist && ageMs <= MAX_HOOK_TIMEOUT_MS
      ? "It may have been erased, or still be waiting for a shadow hook"
      : "It may have expired";
  throw new GatewayError("not_found", `No trace ${JSON.stringify(id)}. ${hint}; GET /v1/traces lists them.`);
}

/** An id is handed out before its trace is stored, so "not found" waits for a batch that may be on its way. */
function arrivalWaitMs(ageMs: number): number {
  if (ageMs > MAX_HOOK_TIMEOUT_MS || ageMs < -STORING_MS) return 0;
  return Math.max(MAX_BATCH_DELAY_MS + STORING_MS - ageMs, LATE_ANSWER_WAIT_MS);
}

function checkedFilter(filter: TraceFilter, config: TenantConfig): TraceFilter {
  // An empty list would say that the event never came.
  if (filter.event !== undefined && !findEvent(filter.event)) {
    throw GatewayError.invalid([{ path: "event", message: unknownEventMessage(filter.event) }]);
  }

  // This hides what has expired since the log was last swept.
  const sinceMs = Math.max(Date.now() - retentionOf(config).keepMs, filter.since ? Date.parse(filter.since) : 0);
  return { ...filter, since: new Date(sinceMs).toISOString() };
}
