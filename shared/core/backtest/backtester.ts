import type { Backtest, BacktestExample, Trial } from "../../protocol/backtest.ts";
import { keepExample } from "../../protocol/backtest-pages.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import type { TraceSummary } from "../../protocol/trace.ts";
import { ellipsize } from "../../util/text.ts";
import type { ReplayPorts } from "../handlers/handler.ts";
import type { PastEvent } from "./past-event.ts";
import { Replay, stops } from "./replay.ts";

/** A hook to backtest. */
export interface Candidate {
  hook: StoredHook;
  /** The hook as it is saved, if `hook` is a change to it. */
  saved?: StoredHook | undefined;
}

const COUNTS = { block: "wouldBlock", ask: "wouldAsk", redact: "wouldRedact", rewrite: "wouldRewrite" } as const;
const MESSAGE_CHARS = 300;

/** Counts what one hook would have done to the events that it is given, newest first. */
export class Backtester {
  readonly result: Backtest;
  readonly #replay: Replay;
  readonly #saved: Replay | undefined;

  constructor({ hook, saved }: Candidate, ports: ReplayPorts) {
    this.#replay = new Replay(hook, ports);
    this.#saved = saved && new Replay(saved, ports);
    const counts = { events: 0, wouldBlock: 0, wouldAsk: 0, wouldRedact: 0, wouldRewrite: 0, failures: 0 };
    this.result = { ...counts, unreadable: 0, examples: [], letThrough: saved && { events: 0, examples: [] } };
  }

  get wantsFacts(): boolean {
    return this.#replay.wantsFacts || this.#saved?.wantsFacts === true;
  }

  takes({ dialect, event }: TraceSummary): boolean {
    return this.#replay.row.dialect === dialect && this.#replay.row.name === event;
  }

  async add(trace: TraceSummary, event: PastEvent): Promise<void> {
    const { result } = this;
    const trial = await this.#replay.run(event);
    const { outcome, cause } = trial;
    const count = outcome in COUNTS ? COUNTS[outcome as keyof typeof COUNTS] : undefined;

    result.events++;
    if (outcome === "unreadable") result.unreadable++;
    if (count) result[count]++;
    if (cause) result.failures++;
    if (count ?? cause) keepExample(result.examples, exampleOf(trace, trial));

    if (!this.#saved || !result.letThrough || outcome === "unreadable" || stops(outcome)) return;
    const before = await this.#saved.run(event);
    if (!stops(before.outcome)) return;
    result.letThrough.events++;
    keepExample(result.letThrough.examples, exampleOf(trace, before));
  }
}

function exampleOf({ id, at, sessionId, target, excerpt }: TraceSummary, trial: Trial): BacktestExample {
  const { outcome, cause, message } = trial;
  return {
    traceId: id,
    at,
    sessionId,
    target,
    excerpt,
    outcome,
    cause,
    message: message && ellipsize(message, MESSAGE_CHARS),
  };
}
