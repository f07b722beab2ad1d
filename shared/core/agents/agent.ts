import type { AgentName } from "../../protocol/agent.ts";
import type { JsonDocument } from "../../protocol/document.ts";
import type { DialectName, Hook } from "../../protocol/hook.ts";
import type { Decision, Notice } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { RawJson } from "../../util/json/raw.ts";
import type { Effect, EffectName } from "../formats/effects.ts";
import type { EventRow, Verdict } from "../formats/format.ts";

/** An event as one agent sends it. */
export interface AgentEvent {
  agent: AgentName;
  /** The agent's own name for it. */
  name: string;
  /** The event whose hooks judge it. */
  row: EventRow;
  /** A block here sends the model back to work, and the client cannot be trusted to end that. */
  canLoop?: boolean | undefined;
  /** The client then submits the block's reason as a prompt. */
  submitsReason?: boolean | undefined;
}

/** One event in the format's terms. */
export interface Part {
  payload: JsonDocument;
  /** Where a name is ambiguous, what else the event may mean. Blocking hooks judge these too. */
  alternatives: JsonDocument[];
}

/** An agent's own event, put in the terms of a format. */
export interface Translation {
  /** As it arrived, or with another row if the payload calls for that. */
  source: AgentEvent;
  native: JsonDocument;
  /** One, or one for each file or address of a call that has several. */
  parts: [Part, ...Part[]];
  /** The call's input in the agent's terms, from the new input of each part that has one. Nothing if it cannot be said. */
  nativeInput(inputs: (RawJson | undefined)[]): RawJson | undefined;
  /** The call's input, spelled so that the client cannot take it to mean anything but what was judged. */
  exactInput?: RawJson | undefined;
}

export interface TranslationContext {
  headers: Pick<Headers, "get">;
  /** The sender's hooks that are switched on, over all events. It is the same array until they change. */
  hooks: readonly Hook[];
}

/** What a client does as it is told, on one event. */
export interface Capabilities {
  decisions: readonly Decision[];
  effects: readonly EffectName[];
  /** Why it is less than a hook can say. It completes a note in the trace. */
  because?: string;
}

export const NO_REASON = "A hook blocked this and gave no reason.";

export interface Answer {
  /** JSON, or empty. */
  body: string;
  /** For the trace: what the answer could not carry. */
  notes: string[];
}

/** An event that is about to be answered. */
export interface AnswerContext extends TranslationContext {
  event: AgentEvent;
  payload: JsonDocument;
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
  /** The format of the hooks that judge its events. */
  dialect: DialectName;
  events: ReadonlyMap<string, AgentEvent>;
  /** Whether this is no event for hooks. It gets an empty answer, and leaves no trace. */
  ignores?(native: JsonDocument, event: AgentEvent): boolean;
  /** Unless the agent's payloads are the format's own. Throws a `GatewayError` for one that cannot be judged. */
  toFormat?(native: JsonDocument, event: AgentEvent, context: TranslationContext): Translation;
  obeys(event: AgentEvent, facts: SessionFacts): Capabilities;
  /** Expects a verdict that has been degraded to what the client obeys. */
  toNative(verdict: Verdict, event: AgentEvent): Answer;

  /** What a request says of its session. `native` is given if it was translated. */
  factsIn(headers: Pick<Headers, "get">, native?: JsonDocument): SessionFacts;
  /** Whether this event's facts are to be kept for the later ones, which lack them. */
  announcesSession?(event: AgentEvent): boolean;
  additions?(context: AnswerContext): Additions;
}

/** For an agent whose events are a format's own. */
export function eventsOfFormat(agent: AgentName, rows: ReadonlyMap<string, EventRow>): Map<string, AgentEvent> {
  return new Map([...rows].map(([name, row]) => [name, { agent, name, row }]));
}
