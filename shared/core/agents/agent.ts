import type { AgentName } from "../../protocol/agent.ts";
import type { JsonDocument } from "../../protocol/document.ts";
import type { Hook } from "../../protocol/hook.ts";
import type { Decision, Notice } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { Effect, EffectName } from "../formats/effects.ts";
import type { EventRow, Verdict } from "../formats/format.ts";

/** An event as one agent sends it. */
export interface AgentEvent {
  agent: AgentName;
  /** The agent's own name for it. */
  name: string;
  /** The event whose hooks judge it. */
  row: EventRow;
}

/** What a client does as it is told, on one event. */
export interface Capabilities {
  decisions: readonly Decision[];
  effects: readonly EffectName[];
  /** Why it is less than a hook can say. It completes a note in the trace. */
  because?: string;
}

export interface Answer {
  /** JSON, or empty. */
  body: string;
  /** For the trace: what the answer could not carry. */
  notes: string[];
}

/** An event that is about to be answered. */
export interface AnswerContext {
  event: AgentEvent;
  payload: JsonDocument;
  headers: Pick<Headers, "get">;
  /** The sender's hooks that are switched on, over all events. It is the same array until they change. */
  hooks: readonly Hook[];
}

/** What a client needs to hear besides the verdict. */
export interface Additions {
  effects?: Effect[];
  notices?: Notice[];
  headers?: Record<string, string>;
}

/** How a client speaks. Its functions are pure, and the engine never sees it. */
export interface Agent {
  name: AgentName;
  events: ReadonlyMap<string, AgentEvent>;
  /** The agent's payload as a hook of the event's format expects it. */
  toFormat(native: JsonDocument, event: AgentEvent): JsonDocument;
  obeys(event: AgentEvent, facts: SessionFacts): Capabilities;
  /** Expects a verdict that has been degraded to what the client obeys. */
  toNative(verdict: Verdict, event: AgentEvent): Answer;

  /** What a request says of its session, beside the payload. */
  factsIn(headers: Pick<Headers, "get">): SessionFacts;
  /** Whether this event's facts are to be kept for the later ones, which lack them. */
  announcesSession?(event: AgentEvent): boolean;
  additions?(context: AnswerContext): Additions;
}

/** For an agent whose events are a format's own. */
export function eventsOfFormat(agent: AgentName, rows: ReadonlyMap<string, EventRow>): Map<string, AgentEvent> {
  return new Map([...rows].map(([name, row]) => [name, { agent, name, row }]));
}
