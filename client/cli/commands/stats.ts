import type { Command } from "commander";
import type { HookStatsView, Stats, StatsRange } from "../../../shared/protocol/activity.ts";
import type { AgentName } from "../../../shared/protocol/agent.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import { Api } from "../../base/api.ts";
import { type Columns, count, JSON_OPTION, type OutputOptions, printResult, tableLines } from "../../base/output.ts";
import { duration } from "../format.ts";
import { agentOption, rangeOption } from "../options.ts";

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

const AGENT_COLUMNS: Columns<Stats["agents"][number]> = {
  agent: ({ agent }) => agent,
  events: (agent) => agent.count,
  blocks: ({ blocks }) => blocks,
  "let through": ({ letThrough }) => letThrough,
  p50: ({ p50Ms }) => duration(p50Ms),
  p95: ({ p95Ms }) => duration(p95Ms),
};

export function register(program: Command): void {
  program
    .command("stats")
    .summary("count events, blocks and failures")
    .description("count each agent's events, and each hook's runs, blocks and failures")
    .addOption(rangeOption())
    .addOption(agentOption())
    .option(...JSON_OPTION)
    .action(stats);
}

async function stats(options: OutputOptions & { range: StatsRange; agent?: AgentName }): Promise<void> {
  const stats = await new Api().get("/v1/stats", { query: { range: options.range, agent: options.agent } });
  const { total, hooks, agents } = stats;
  const summary = `${count(total.count, "event")} in ${options.range}: ${total.blocks} blocked, ${total.letThrough} with a failure let through.`;
  printResult(
    stats,
    options,
    summary,
    ...(agents.length > 0 ? ["", ...tableLines(agents, AGENT_COLUMNS)] : []),
    ...(hooks.length > 0 ? ["", ...tableLines(hooks, COLUMNS)] : []),
  );
}
