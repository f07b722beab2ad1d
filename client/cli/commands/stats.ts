import type { Command } from "commander";
import type { HookStatsView, StatsRange } from "../../../shared/protocol/activity.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import { Api } from "../../base/api.ts";
import { type Columns, count, JSON_OPTION, type OutputOptions, printResult, tableLines } from "../../base/output.ts";
import { duration } from "../format.ts";
import { rangeOption } from "../options.ts";

const COLUMNS: Columns<HookStatsView> = {
  hook: ({ name }) => name,
  runs: (hook) => hook.count,
  blocks: ({ blocks }) => blocks,
  failures: ({ failures }) => failures,
  "let through": ({ letThrough }) => letThrough,
  p50: ({ p50Ms }) => duration(p50Ms),
  p95: ({ p95Ms }) => duration(p95Ms),
  health: ({ health }) => HEALTH_LABELS[health.state],
};

export function register(program: Command): void {
  program
    .command("stats")
    .description("count events, and each hook's runs, blocks and failures")
    .addOption(rangeOption())
    .option(...JSON_OPTION)
    .action(stats);
}

async function stats(options: OutputOptions & { range: StatsRange }): Promise<void> {
  const stats = await new Api().get("/v1/stats", { query: { range: options.range } });
  const { total, hooks } = stats;
  const summary = `${count(total.count, "event")} in ${options.range}: ${total.blocks} blocked, ${total.letThrough} with a failure let through.`;
  printResult(stats, options, summary, ...(hooks.length > 0 ? ["", ...tableLines(hooks, COLUMNS)] : []));
}
