import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { ListedTrace, LivePage, TraceFilter } from "../../../shared/protocol/activity.ts";
import { runLabel, runReason } from "../../../shared/protocol/labels.ts";
import { Api, ApiError } from "../../base/api.ts";
import { type OutputOptions, print, warn } from "../../base/output.ts";
import { duration, localTime, shorten, subjectText, verdictText } from "../format.ts";
import { integerBetween } from "../input.ts";
import { withTraceFilters } from "../options.ts";

interface TailOptions extends TraceFilter, OutputOptions {
  last: number;
}

const RECONNECT_MS = 1000;

export function register(program: Command): void {
  withTraceFilters(program.command("tail"))
    .description("print events as they are judged, until interrupted")
    .option("-n, --last <count>", "how many earlier events to start with", integerBetween(0, 1000), 10)
    .option("--json", "print one line of JSON for each event")
    .action(tail);
}

async function tail({ json, last, ...filter }: TailOptions): Promise<void> {
  const api = new Api();
  const show = (traces: ListedTrace[]): void =>
    print(...traces.flatMap((trace) => (json ? JSON.stringify(trace) : linesOf(trace))));

  const earlier = await api.get("/v1/traces", { query: { ...filter, limit: Math.max(last, 1) } });
  warn(`Following ${api.profile.url}. Press Ctrl+C to stop.`);
  show(earlier.data.slice(0, last).reverse());

  for (let cursor = earlier.liveCursor; ; ) {
    const page = await nextPage(api, filter, cursor);
    show(page.data);
    cursor = page.liveCursor;
  }
}

/** The cursor outlasts a restart of the gateway, so waiting for it loses nothing. */
async function nextPage(api: Api, filter: TraceFilter, cursor: string): Promise<LivePage> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await api.get("/v1/traces/live", { query: { ...filter, cursor } });
    } catch (error) {
      if (error instanceof ApiError && error.status < 500) throw error;
      if (attempt === 0) warn("Lost the gateway. Trying again.");
      await sleep(RECONNECT_MS);
    }
  }
}

function linesOf(trace: ListedTrace): string[] {
  const cells = [
    localTime(trace.at).slice(-8),
    trace.id,
    trace.event.padEnd(16),
    verdictText(trace).padEnd(18),
    duration(trace.durationMs)?.padStart(6),
    trace.agent.padEnd(11),
    trace.sender,
    shorten(subjectText(trace)),
  ];
  const remarks = trace.ran.flatMap((run) => {
    if (run.outcome !== "failed" && (run.decision ?? "allow") === "allow") return [];
    return `          ${[run.name, runLabel(run, trace.verdict).text, runReason(run)].filter(Boolean).join(": ")}`;
  });
  return [cells.join("  ").trimEnd(), ...remarks];
}
