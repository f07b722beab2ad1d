import type { AgentName } from "../../protocol/agent.ts";
import { JsonDocument, JsonError } from "../../protocol/document.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { REDACTED } from "../../protocol/redacted.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { Trace } from "../../protocol/trace.ts";
import { rowOf } from "../formats/events.ts";
import { FORMATS } from "../formats/index.ts";

/** An event that hooks are tried on, as far as it is known. */
export interface PastEvent {
  agent: AgentName;
  atMs: number;
  /** The value that matchers test. A trace keeps it even without the payload. */
  target: string | undefined;
  /** What hooks get, or why there is nothing to give them. */
  payload: JsonDocument | string;
  facts: SessionFacts;
  /** Whether some of its text has been replaced by the mask. */
  isMasked: boolean;
}

const CUT = "Only the start of the event was kept.";

export function pastEventOf(trace: Omit<Trace, "hooks">, facts: SessionFacts = trace.facts ?? {}): PastEvent {
  const { agent, at, target } = trace;
  const isMasked = [trace.payload, facts.projectRoot, facts.home].some((text) => text?.includes(REDACTED));
  return { agent, atMs: Date.parse(at), target, payload: payloadOf(trace), facts, isMasked };
}

function payloadOf(trace: Omit<Trace, "hooks">): PastEvent["payload"] {
  if (trace.payloadTruncated) return CUT;
  if (trace.payload === undefined) return "The event's payload was not kept.";
  try {
    const payload = JsonDocument.parse(trace.payload);
    const mayBeRefused = trace.verdict === "error" || trace.byFailure;
    return mayBeRefused ? FORMATS[trace.dialect].accept(payload, rowOf(trace), Date.parse(trace.at)) : payload;
  } catch (error) {
    if (error instanceof GatewayError) return `No hook was shown this event. ${error.message}`;
    // A mask can be longer than its secret, and push the end of the event over the limit.
    if (error instanceof JsonError) return CUT;
    throw error;
  }
}
