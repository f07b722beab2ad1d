import type { JsonDocument } from "../../protocol/document.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import type { SessionFacts, SessionRef } from "../../protocol/session.ts";
import type { HookRun, Roster, TraceVerdict } from "../../protocol/trace.ts";
import type { AgentEvent, Translation, TranslationContext } from "../agents/agent.ts";
import { AGENTS } from "../agents/index.ts";
import type { Plan } from "../engine/plan.ts";
import { FORMATS } from "../formats/index.ts";
import type { Policy } from "../policy/policy.ts";

/** A request for one event, before anything in it is trusted. */
export interface Arrival extends Deadlines {
  source: AgentEvent;
  headers: Pick<Headers, "get">;
  traceId: string;
  receivedAtMs: number;
}

export interface Deadlines {
  /** When hooks are given up. */
  deadlineAtMs: number;
  /** A little later, for what has to be stored or looked up between the last hook and the answer. */
  answerByMs: number;
}

/** An event whose sender is known and whose payload was read. */
export interface AcceptedEvent extends Arrival {
  policy: Policy;
  /** The hooks that the sender's own device registered. */
  deviceHooks: readonly StoredHook[];
  plan: Plan;
  session: SessionRef;
  /** What hooks get. */
  payload: JsonDocument;
  /** Set if the agent sent something else. */
  translation?: Translation | undefined;
  /** Its signal aborts when nobody waits for the answer any longer. */
  caller?: { readonly signal: AbortSignal } | undefined;
}

/** What has been learned of an event so far. However it ends, the answer and the trace use all of it. */
export type PartialEvent = Arrival & Partial<AcceptedEvent>;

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
  /** What the hooks were told of the session. */
  facts?: SessionFacts;
  /** If not the plan's. */
  roster?: Roster;
  runs: HookRun[];
  notes: string[];
  /** To be called if the answer is known not to have reached the agent. */
  onUndelivered?: (() => Promise<void>) | undefined;
  /** Starts the shadow hooks. The trace waits for them; the answer does not. */
  runShadows?: (() => Promise<HookRun[]>) | undefined;
  /** What the agent sent, if hooks got something else. */
  native?: JsonDocument;
  /** For a call of several parts, each of which has a trace. This judgement is the first part's. */
  laterParts?: JudgedPart[];
  /** The trace that explains the answer, if that may be another part's. */
  traceId?: string;
}

export interface JudgedPart {
  event: AcceptedEvent;
  judgement: Judgement;
}

// We stop waiting before the agent does, so that the tenant's failure policy settles a slow hook.
const MIN_MARGIN_MS = 250;
const MAX_MARGIN_MS = 1000;

export function deadlinesOf({ row }: AgentEvent, headers: Arrival["headers"], receivedAtMs: number): Deadlines {
  const stated = Number(headers.get(HEADER.timeoutMs));
  const timeoutMs = stated > 0 ? stated : row.callerTimeoutMs;
  const marginMs = Math.min(Math.max(timeoutMs / 50, MIN_MARGIN_MS), MAX_MARGIN_MS, timeoutMs / 4);
  const deadlineAtMs = receivedAtMs + timeoutMs - marginMs;
  return { deadlineAtMs, answerByMs: deadlineAtMs + marginMs / 2 };
}

/** Whether this is no event for hooks. It gets an empty answer, and leaves no trace. */
export function isIgnored(native: JsonDocument, source: AgentEvent): boolean {
  return AGENTS[source.agent].ignores?.(native, source) ?? false;
}

/** Turns what an agent sent into what hooks get. Throws a `GatewayError` if it cannot be judged. */
export function acceptPayload(
  native: JsonDocument,
  sent: AgentEvent,
  nowMs: number,
  context: TranslationContext = { headers: { get: () => null }, hooks: [] },
): Pick<AcceptedEvent, "source" | "payload" | "translation"> {
  const translation = AGENTS[sent.agent].toFormat?.(native, sent, context);
  const source = translation?.source ?? sent;
  const payload = FORMATS[source.row.dialect].accept(translation?.parts[0].payload ?? native, source.row, nowMs);
  return { source, payload, translation };
}

/** Completes an event whose sender is known, from what the agent sent. */
export function acceptEvent<Event extends Arrival>(
  event: Event,
  native: JsonDocument,
  policy: Policy,
  deviceHooks: readonly StoredHook[],
  sender: Omit<SessionRef, "sessionId">,
): Event & AcceptedEvent {
  const context = { headers: event.headers, hooks: policy.activeHooks(deviceHooks) };
  const accepted = acceptPayload(native, event.source, event.receivedAtMs, context);
  const plan = policy.planFor(accepted.source.row, deviceHooks);
  const session = { ...sender, sessionId: accepted.payload.string("session_id") ?? "" };
  return Object.assign(event, accepted, { policy, deviceHooks, plan, session });
}
