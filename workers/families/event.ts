import type { Plan } from "../../shared/core/engine/plan.ts";
import type { EventRow } from "../../shared/core/formats/dialect.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Caller } from "../../shared/platform/tenancy/cache.ts";
import type { DeviceEntry } from "../../shared/protocol/device.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import type { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { StoredHook } from "../../shared/protocol/hook.ts";
import type { SessionRef } from "../../shared/protocol/session.ts";
import type { HookRun, Roster, TraceVerdict } from "../../shared/protocol/trace.ts";
import type { EventMemory } from "./event-memory.ts";

/** A request for one event, before anything in it is trusted. */
export interface Arrival {
  env: Env;
  ctx: ExecutionContext;
  request: Request;
  row: EventRow;
  traceId: string;
  receivedAtMs: number;
}

/** An event whose sender is known and whose payload was read. */
export interface IncomingEvent extends Arrival, Caller {
  /** The sender's, if it holds a lease. */
  device: DeviceEntry | undefined;
  deviceHooks: readonly StoredHook[];
  plan: Plan;
  session: SessionRef;
  payload: JsonDocument;
  deadlineAtMs: number;
}

/** What has been learned of an event so far. However it ends, the answer and the trace use all of it. */
export type Known = Arrival & Partial<IncomingEvent> & { memory?: EventMemory };

/** How an event ended: what to respond, and what the trace should say. */
export interface Judgement {
  /** Sent in place of an answer. */
  error?: GatewayError;
  body: string;
  headers?: Record<string, string>;
  verdict: TraceVerdict;
  byFailure?: boolean;
  reason?: string | undefined;
  rewritten?: JsonDocument;
  /** If not the plan's. */
  roster?: Roster;
  runs: HookRun[];
  notes: string[];
  /** Starts the shadow hooks. The trace waits for them; the answer does not. */
  runShadows?: (() => Promise<HookRun[]>) | undefined;
}

// We stop waiting before the agent does, so that the tenant's failure policy settles a slow hook.
const MIN_MARGIN_MS = 250;
const MAX_MARGIN_MS = 1000;

export function deadlineOf({ request, row, receivedAtMs }: Arrival): number {
  const stated = Number(request.headers.get(HEADER.timeoutMs));
  const timeoutMs = stated > 0 ? stated : row.callerTimeoutMs;
  const marginMs = Math.min(Math.max(timeoutMs / 50, MIN_MARGIN_MS), MAX_MARGIN_MS, timeoutMs / 4);
  return receivedAtMs + timeoutMs - marginMs;
}

export function responseOf({ error, body, headers }: Judgement, traceId: string | undefined): Response {
  const all = { ...headers };
  if (traceId) all[HEADER.traceId] = traceId;
  if (error) return error.toResponse(all);

  if (body !== "") all["content-type"] = "application/json";
  return new Response(body || null, { headers: all });
}

export function traceparentOf({ headers }: Request): string | undefined {
  return /^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$/.exec(headers.get("traceparent") ?? "")?.[0];
}
