import type { Backtest, BacktestExample, BacktestPage, BacktestRequest } from "../../shared/protocol/backtest.ts";
import { backtestTotals } from "../../shared/protocol/backtest-pages.ts";
import type { Api } from "../base/api.ts";
import { type Columns, count, tableLines } from "../base/output.ts";
import { localTime, shorten, subjectText } from "./format.ts";

const EXAMPLE_COLUMNS: Columns<BacktestExample> = {
  trace: ({ traceId }) => traceId,
  time: ({ at }) => localTime(at),
  outcome: ({ outcome, cause }) => (cause ? `${outcome} (failure)` : outcome),
  subject: (example) => shorten(subjectText(example)),
  reason: ({ message }) => message && shorten(message, 80),
};

const CLEAR_LINE = "\r\x1b[K";

/** Backtests the hooks together, with its progress on a terminal. The results are in the hooks' order. */
export async function runBacktest(api: Api, request: Pick<BacktestRequest, "hooks" | "since">): Promise<Backtest[]> {
  const show = (text: string): unknown => process.stderr.isTTY && process.stderr.write(CLEAR_LINE + text);
  const readPage = (cursor?: string): Promise<BacktestPage> =>
    api.post("/v1/backtest", { json: { ...request, paged: true, cursor } });

  let results: Backtest[] = [];
  try {
    for await (const { data, progress } of backtestTotals(readPage)) {
      results = data;
      const events = Math.max(...data.map((result) => result.events));
      show(`Backtesting: ${Math.floor(progress * 100)}%, ${count(events, "event")}`);
    }
  } finally {
    show("");
  }
  return results;
}

export function backtestLines(name: string, result: Backtest): string[] {
  const { events, wouldBlock, wouldAsk, wouldRedact, wouldRewrite, failures, unreadable, examples } = result;
  if (events === 0) return [`No event for "${name}" is stored from that time.`];

  const others = Object.entries({
    "asked about": wouldAsk,
    redacted: wouldRedact,
    rewritten: wouldRewrite,
    "failed on": failures,
  }).flatMap(([verb, amount]) => (amount > 0 ? `, ${verb} ${amount}` : []));
  const unread = `${count(unreadable, "event")} could not be read: cut, not kept, or masked where the hook looks.`;
  return [
    `"${name}" would have blocked ${wouldBlock} of ${count(events, "event")}${others.join("")}.`,
    ...(unreadable > 0 ? [unread] : []),
    ...exampleLines(examples),
    ...letThroughLines(result),
  ];
}

export function letThroughLines({ letThrough }: Backtest): string[] {
  if (!letThrough) return [];
  const heading = `The change lets through ${count(letThrough.events, "stored event")} that the hook stopped before.`;
  return [heading, ...exampleLines(letThrough.examples)];
}

function exampleLines(examples: readonly BacktestExample[]): string[] {
  return examples.length === 0 ? [] : tableLines(examples, EXAMPLE_COLUMNS).map((line) => `  ${line}`);
}
