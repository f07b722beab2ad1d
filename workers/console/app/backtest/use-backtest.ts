import { useEffect, useRef, useState } from "preact/hooks";
import type { BacktestPage, BacktestRequest } from "../../../../shared/protocol/backtest.ts";
import { backtestTotals } from "../../../../shared/protocol/backtest-pages.ts";
import { request } from "../lib/api.ts";

interface Backtesting {
  /** The counts so far. They are final once there is no `nextCursor`. */
  total?: BacktestPage | undefined;
  /** Forgets any earlier backtest. It settles when this one has ended or was stopped. */
  start(input: Pick<BacktestRequest, "hooks" | "since">): Promise<void>;
  stop(): void;
}

/** Runs a backtest a part at a time, for as long as its view is open. */
export function useBacktest(): Backtesting {
  const [total, setTotal] = useState<BacktestPage>();
  const running = useRef<AbortController>(undefined);
  const stop = (): void => running.current?.abort();
  useEffect(() => stop, []);

  async function start(input: Pick<BacktestRequest, "hooks" | "since">): Promise<void> {
    stop();
    setTotal(undefined);
    running.current = new AbortController();
    const { signal } = running.current;
    const readPage = async (cursor?: string): Promise<BacktestPage> =>
      (await request("POST", "/v1/backtest", { json: { ...input, paged: true, cursor }, signal })).data;
    try {
      for await (const soFar of backtestTotals(readPage)) setTotal(soFar);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  return { total, start, stop };
}
