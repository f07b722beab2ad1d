// A verdict travels and is stored beside its payload, which stays as the agent sent it and hooks rewrote it.
import { HEADER } from "../../protocol/headers.ts";
import type { VerdictNote } from "../../protocol/spool.ts";
import type { Scrub } from "../privacy/scrub.ts";

const REASON_CHARS = 500;

export function verdictHeaders(
  { decision, failure, decidedBy, ...note }: VerdictNote,
  scrub: Scrub,
): Record<string, string> {
  const reason = note.reason && scrub(note.reason, REASON_CHARS);
  return {
    [HEADER.verdict]: decision ?? "none",
    ...(reason && { [HEADER.verdictReason]: encoded(reason) }),
    ...(failure && { [HEADER.verdictFailure]: failure }),
    ...(decidedBy && {
      [HEADER.verdictHookId]: encoded(decidedBy.id),
      [HEADER.verdictHookName]: encoded(decidedBy.name),
    }),
  };
}

/** As a feed's record shows it. All is absent for an event that was stored before its verdict. */
export interface RecordedVerdict {
  verdict?: string | undefined;
  reason?: string | undefined;
  /** Set if the block came from a failure, and not from a denial. */
  failure?: string | undefined;
  decidedBy?: VerdictNote["decidedBy"];
}

export function verdictIn(headers: Record<string, string> = {}): RecordedVerdict {
  const { [HEADER.verdictReason]: reason, [HEADER.verdictHookId]: id, [HEADER.verdictHookName]: name = "" } = headers;
  return {
    verdict: headers[HEADER.verdict],
    reason: reason && decodeURIComponent(reason),
    failure: headers[HEADER.verdictFailure],
    decidedBy: id === undefined ? undefined : { id: decodeURIComponent(id), name: decodeURIComponent(name) },
  };
}

/** Going through UTF-8 replaces a lone surrogate, which cannot be percent-encoded. */
function encoded(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString());
}
