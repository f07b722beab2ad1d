import { Backtester } from "../../../shared/core/backtest/backtester.ts";
import { pastEventOf } from "../../../shared/core/backtest/past-event.ts";
import type { BacktestJob } from "../../../shared/platform/objects/log.ts";
import { replayPorts } from "../../../shared/platform/replay-ports.ts";
import { headsOf, type TraceHead, unpackTrace } from "../../../shared/platform/traces/chunk.ts";
import type { BacktestPage } from "../../../shared/protocol/backtest.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { chunksIn, oldestChunks } from "./chunks.ts";
import { termsOfFilter } from "./filter.ts";
import { SessionFactsReader } from "./session-facts.ts";

// Cloudflare's clock stands still while code runs, so a page is bounded by its work. Either bound is under a second's.
const PAGE_CHARS = 2_000_000;
const PAGE_FUEL = 200_000_000;
/** With more hooks than this, a page reads that much less. */
const HOOKS_PER_FULL_PAGE = 25;
/** Whatever else the isolate has to do is let in after this much, or sooner where the clock moves. */
const TURN_RUNS = 500;
const TURN_FUEL = 2_000_000;
const TURN_MS = 3;

/** Where a backtest began, the chunk that it has reached, and how many of that chunk's traces it has read. */
type Position = [startMs: number, key: number, read: number];

/** Runs the hooks over one page of the stored traces, newest first. `wasErased` is asked after every pause. */
export async function backtestPage(
  sql: SqlStorage | undefined,
  { tenantId, candidates, sinceMs, cursor }: BacktestJob,
  wasErased: () => boolean,
): Promise<BacktestPage> {
  const work = { chars: 0, fuel: 0, runs: 0 };
  const ports = replayPorts(tenantId, (fuel) => {
    work.fuel += fuel;
  });
  const testers = candidates.map((candidate) => new Backtester(candidate, ports));
  const lastPage = { data: testers.map(({ result }) => result), progress: 1 };
  if (!sql) return lastPage;

  const [startMs, fromKey, alreadyRead] = cursor ? (cursor.split(".").map(Number) as Position) : [Date.now()];
  const events = new Set(candidates.map(({ hook }) => eventText(hook.event)));
  const terms = events.size === 1 ? termsOfFilter({ event: [...events][0] }) : [];
  const maxChars = PAGE_CHARS / Math.ceil(testers.length / HOOKS_PER_FULL_PAGE);
  const sessions = new SessionFactsReader(sql);
  let turn = { ...work, atMs: Date.now() };

  async function pauseIfDue(): Promise<void> {
    const isDue = ++work.runs - turn.runs >= TURN_RUNS || work.fuel - turn.fuel >= TURN_FUEL;
    if (!isDue && Date.now() - turn.atMs < TURN_MS) return;
    await scheduler.wait(0);
    turn = { ...work, atMs: Date.now() };
  }

  async function add(head: TraceHead, body: string): Promise<void> {
    const takers = testers.filter((tester) => tester.takes(head));
    if (takers.length === 0 || timeOfId(head.id) < sinceMs) return;
    const trace = unpackTrace(head, body);
    const event = pastEventOf(trace, takers.some(({ wantsFacts }) => wantsFacts) ? sessions.factsOf(trace) : {});
    for (const tester of takers) {
      await tester.add(head, event);
      await pauseIfDue();
    }
  }

  for (const chunk of chunksIn(sql, { sinceMs, untilMs: startMs, lastKey: fromKey, terms, withBodies: true })) {
    const heads = headsOf(chunk).reverse();
    const bodies = chunk.bodies.split("\n").reverse();
    for (const [index, head] of heads.entries()) {
      if (chunk.key === fromKey && index < (alreadyRead ?? 0)) continue;
      if (work.chars >= maxChars || work.fuel >= PAGE_FUEL) {
        const endMs = Math.max(sinceMs, oldestChunks(sql, 1)[0]?.newestMs ?? 0);
        const progress = Math.min(Math.max((startMs - chunk.newestMs) / (startMs - endMs + 1), 0), 1);
        return { ...lastPage, progress, nextCursor: ([startMs, chunk.key, index] satisfies Position).join(".") };
      }

      await add(head, bodies[index] ?? "{}");
      work.chars += (chunk.heads.length + chunk.bodies.length) / heads.length;
      await pauseIfDue();
      if (wasErased()) return lastPage;
    }
  }
  return lastPage;
}
