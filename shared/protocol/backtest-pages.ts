// Apart from the schemas, so that the CLI and the console can add up pages without loading zod.
import type { Backtest, BacktestExample, BacktestPage } from "./backtest.ts";

const EXAMPLES_PER_KIND = 10;

/** Reads page after page, and yields the total so far after each. The last has no `nextCursor`. */
export async function* backtestTotals(
  readPage: (cursor: string | undefined) => Promise<BacktestPage>,
): AsyncGenerator<BacktestPage> {
  let total: BacktestPage | undefined;
  do {
    const page = await readPage(total?.nextCursor);
    total = { ...page, data: page.data.map((older, index) => sum(total?.data[index], older)) };
    yield total;
  } while (total.nextCursor !== undefined);
}

/** Adds an example, unless there are enough of its kind. */
export function keepExample(examples: BacktestExample[], example: BacktestExample): void {
  const alike = examples.filter(({ outcome, cause }) => outcome === example.outcome && !cause === !example.cause);
  if (alike.length < EXAMPLES_PER_KIND) examples.push(example);
}

function sum(newer: Backtest | undefined, older: Backtest): Backtest {
  if (!newer) return older;
  return {
    events: newer.events + older.events,
    wouldBlock: newer.wouldBlock + older.wouldBlock,
    wouldAsk: newer.wouldAsk + older.wouldAsk,
    wouldRedact: newer.wouldRedact + older.wouldRedact,
    wouldRewrite: newer.wouldRewrite + older.wouldRewrite,
    failures: newer.failures + older.failures,
    unreadable: newer.unreadable + older.unreadable,
    examples: joined(newer.examples, older.examples),
    letThrough: newer.letThrough && {
      events: newer.letThrough.events + (older.letThrough?.events ?? 0),
      examples: joined(newer.letThrough.examples, older.letThrough?.examples ?? []),
    },
  };
}

function joined(newer: readonly BacktestExample[], older: readonly BacktestExample[]): BacktestExample[] {
  const examples = [...newer];
  for (const example of older) keepExample(examples, example);
  return examples;
}
