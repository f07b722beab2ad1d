import type { GatewayError } from "../../protocol/errors.ts";
import type { DialectName } from "../../protocol/hook.ts";
import { agentheya } from "./agentheya/index.ts";
import { claudeCode } from "./claude-code/index.ts";
import type { Dialect, EventRow, Verdict } from "./dialect.ts";

export const DIALECTS: Readonly<Record<DialectName, Dialect>> = { "claude-code": claudeCode, agentheya };

/** The block that Hookyard answers with when it cannot judge an event itself. */
export function blockForError(
  row: EventRow,
  { code, message }: GatewayError,
  startOfEvent = "",
): { body: string; reason: string } {
  const reason = `Hookyard could not judge this event, so it is blocked. ${message}`;
  const dialect = DIALECTS[row.dialect];
  const effects = dialect.unreadEffects?.(row, startOfEvent) ?? [];
  const verdict: Verdict = { decision: "block", reasons: [reason], effects, trouble: { code, message: reason } };
  return { body: dialect.answer(verdict, { row, facts: {}, notices: [] }).body, reason };
}
