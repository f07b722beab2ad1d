import type { GatewayError } from "../../protocol/errors.ts";
import type { Verdict } from "../formats/format.ts";
import { FORMATS } from "../formats/index.ts";
import type { AgentEvent } from "./agent.ts";
import { answerWith } from "./index.ts";

/** The block that Hookyard answers with when it cannot judge an event itself. */
export function blockForError(
  event: AgentEvent,
  { code, message }: GatewayError,
  startOfEvent = "",
): { body: string; reason: string } {
  const reason = `Hookyard could not judge this event, so it is blocked. ${message}`;
  const effects = FORMATS[event.row.dialect].unreadEffects?.(event.row, startOfEvent) ?? [];
  const verdict: Verdict = { decision: "block", reasons: [reason], effects, failure: { code, message: reason } };
  return { body: answerWith(verdict, event, {}).body, reason };
}
