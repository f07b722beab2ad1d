/** The headers of W3C Trace Context, which go from an event to its http hooks. */
export interface TraceContext {
  traceparent?: string | undefined;
  tracestate?: string | undefined;
}

/** Version `ff` and ids of all zeros are invalid. Only a version after `00` may have more fields. */
const TRACEPARENT =
  /^(?!ff|00.{53}.)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-[!-+\--~]{0,200})?$/;
const MEMBER = /^[a-z0-9][a-z0-9_*/@-]{0,255}=[ -+\--<>-~]{1,256}$/;

const MAX_MEMBERS = 32;
/** As much as the standard asks everyone to pass on. A receiver may refuse a request with much more. */
const MAX_STATE_CHARS = 512;
const LONG_MEMBER_CHARS = 128;

/** Nothing without a valid `traceparent`, since `tracestate` has no meaning alone. */
export function readTraceContext(headers: Pick<Headers, "get">): TraceContext {
  const traceparent = headers.get("traceparent");
  if (traceparent === null || !TRACEPARENT.test(traceparent)) return {};
  return { traceparent, tracestate: readState(headers.get("tracestate") ?? "") };
}

function readState(header: string): string | undefined {
  const members = header.split(",").flatMap((member) => member.trim() || []);
  if (members.length === 0 || members.length > MAX_MEMBERS) return undefined;
  if (!members.every((member) => MEMBER.test(member))) return undefined;
  if (header.length <= MAX_STATE_CHARS) return header;

  // The standard's order: long members go first, and then those at the end.
  while (members.join(",").length > MAX_STATE_CHARS) {
    const lastLong = members.findLastIndex(({ length }) => length > LONG_MEMBER_CHARS);
    members.splice(lastLong === -1 ? members.length - 1 : lastLong, 1);
  }
  return members.join(",") || undefined;
}
