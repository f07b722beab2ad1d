import type { TraceBody, TraceHead } from "../../../shared/platform/traces/chunk.ts";
import type { ListedRun, ListedTrace, TraceFilter } from "../../../shared/protocol/activity.ts";
import { flagsOf } from "../../../shared/protocol/labels.ts";
import { fnv1a } from "../../../shared/util/fnv.ts";
import { TextSearch } from "../../../shared/util/search-text.ts";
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

/** Tests everything but time and text. */
export function passes(trace: ListedTrace, filter: TraceFilter): boolean {
  const { session, sessionPrefix = "", sender, agent, event, verdict, hook, flag } = filter;
  const is = (wanted: string | undefined, value: string): boolean => wanted === undefined || wanted === value;
  const isWanted = (run: ListedRun): boolean =>
    (is(hook, run.hookId) || is(hook, run.name)) && (flag === undefined || flagsOf(run, trace.verdict).includes(flag));

  return (
    is(session, trace.sessionId) &&
    trace.sessionId.startsWith(sessionPrefix) &&
    is(sender, trace.sender) &&
    is(agent, trace.agent) &&
    is(event, trace.event) &&
    is(verdict, trace.verdict) &&
    ((hook ?? flag) === undefined || trace.ran.some(isWanted))
  );
}

/** A quick test on a head's line, which spares parsing most of those that `passes` would refuse. */
export function headTest(filter: TraceFilter): (line: string) => boolean {
  const { session, sessionPrefix, sender, agent, event, verdict } = filter;
  const values = [session, sender, agent, event, verdict].flatMap((value) => (value ? [JSON.stringify(value)] : []));
  if (sessionPrefix) values.push(JSON.stringify(sessionPrefix).slice(0, -1));
  return (line) => values.every((value) => line.includes(value));
}

/** Tests a trace's two lines for text: in values only, and as the console shows them. */
export function textTest(text: string): (head: string, body: string) => boolean {
  const search = new TextSearch(text);

  return (headLine, bodyLine) => {
    if (!search.mayBeIn(bodyLine) && !search.mayBeIn(headLine)) return false;
    const { id, sessionId, sender, event, target, excerpt, reason }: TraceHead = JSON.parse(headLine);
    const { payload, rewrittenPayload, answer, notes, runs }: TraceBody = JSON.parse(bodyLine);
    const said = runs.flatMap((run) => (run.outcome === "skipped" ? [] : [run.message, run.reply, run.stderr]));
    const row = [event, target, excerpt].join(" ");
    const texts = [id, sessionId, sender, row, reason, payload, rewrittenPayload, answer];
    return [...texts, ...notes, ...said].some((one) => search.isIn(one));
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
