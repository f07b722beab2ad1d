import type { TraceBody, TraceHead } from "../../../shared/platform/traces/chunk.ts";
import type { ListedRun, ListedTrace, TraceFilter, TraceFlag } from "../../../shared/protocol/activity.ts";
import type { TraceVerdict } from "../../../shared/protocol/trace.ts";
import { fnv1a } from "../../../shared/util/fnv.ts";
import type { RosterHooks } from "./rosters.ts";

/** The filters that the index answers. */
const INDEXED = ["session", "sender", "event", "verdict", "hook", "flag"] as const;

export function listedTrace(head: TraceHead, hooks: RosterHooks): ListedTrace {
  const { rosterDigest: _, ran: runs, ...summary } = head;
  const ran = runs.map((run) => {
    const { name = run.hookId, mode = "blocking" } = hooks.get(run.hookId) ?? {};
    return { ...run, name, mode };
  });
  return Object.assign(summary, { ran, flags: [...new Set(ran.flatMap((run) => flagsOf(run, summary.verdict)))] });
}

export function flagsOf({ mode, outcome, decision, rewrote, blocked }: ListedRun, verdict: TraceVerdict): TraceFlag[] {
  const flags: TraceFlag[] = [];
  if (outcome === "failed") flags.push("failed");
  if (outcome === "failed" && mode === "blocking" && verdict !== "block") flags.push("let_through");
  if (mode !== "shadow") return flags;

  if (decision === "block" || blocked) flags.push("would_block");
  else if (decision === "ask" || decision === "defer") flags.push(`would_${decision}`);
  if (rewrote) flags.push("would_rewrite");
  return flags;
}

/** Tests everything but time and text. */
export function passes(trace: ListedTrace, { session, sender, event, verdict, hook, flag }: TraceFilter): boolean {
  const is = (wanted: string | undefined, value: string): boolean => wanted === undefined || wanted === value;
  const isWanted = (run: ListedRun): boolean =>
    (is(hook, run.hookId) || is(hook, run.name)) && (flag === undefined || flagsOf(run, trace.verdict).includes(flag));

  return (
    is(session, trace.sessionId) &&
    is(sender, trace.sender) &&
    is(event, trace.event) &&
    is(verdict, trace.verdict) &&
    ((hook ?? flag) === undefined || trace.ran.some(isWanted))
  );
}

/** A quick test on a head's line, which spares parsing most of those that `passes` would refuse. */
export function headTest({ session, sender, event, verdict }: TraceFilter): (line: string) => boolean {
  const values = [session, sender, event, verdict].flatMap((value) => (value ? [JSON.stringify(value)] : []));
  return (line) => values.every((value) => line.includes(value));
}

/** Tests a trace's two lines for text, as a person would read it: in values only, and without JSON's escapes. */
export function textTest(text: string): (head: string, body: string) => boolean {
  const plain = text.toLowerCase();
  const spellings = [plain, JSON.stringify(plain).slice(1, -1)];
  const holds = (value: unknown): boolean => {
    if (typeof value !== "string") return false;
    const lower = value.toLowerCase();
    return spellings.some((spelling) => lower.includes(spelling));
  };
  // Whatever is escaped around it, the longest stretch that needs no escape stands in the stored line as it is.
  const fragment = plain.split(/["\\\p{Cc}]/u).reduce((a, b) => (b.length > a.length ? b : a));

  return (headLine, bodyLine) => {
    if (!bodyLine.toLowerCase().includes(fragment) && !headLine.toLowerCase().includes(fragment)) return false;
    const { id, sessionId, event, target, excerpt, reason }: TraceHead = JSON.parse(headLine);
    const { payload, rewrittenPayload, answer, notes, runs }: TraceBody = JSON.parse(bodyLine);
    const said = runs.flatMap((run) => (run.outcome === "skipped" ? [] : [run.message, run.reply, run.stderr]));
    const texts = [id, sessionId, event, target, excerpt, reason, payload, rewrittenPayload, answer];
    return [...texts, ...notes, ...said].some(holds);
  };
}

export function termsOfFilter(filter: TraceFilter): string[] {
  const terms = INDEXED.flatMap((field) => (filter[field] ? [`${field} ${filter[field]}`] : []));
  if (filter.hook && filter.flag) terms.push(`${filter.flag} ${filter.hook}`);
  return terms.map(token);
}

export function termsOfTraces(traces: readonly ListedTrace[]): string[] {
  const terms = new Set<string>();

  for (const { sessionId, sender, event, verdict, ran } of traces) {
    terms.add(`session ${sessionId}`).add(`sender ${sender}`).add(`event ${event}`).add(`verdict ${verdict}`);
    for (const run of ran) {
      terms.add(`hook ${run.hookId}`).add(`hook ${run.name}`);
      for (const flag of flagsOf(run, verdict))
        terms.add(`flag ${flag}`).add(`${flag} ${run.hookId}`).add(`${flag} ${run.name}`);
    }
  }
  return Array.from(terms, token);
}

/** A hash makes any text one word, and keeps erased session ids out of the index. A collision costs only a read. */
function token(term: string): string {
  return fnv1a(term).toString(36);
}
