import { logOf } from "../../../shared/platform/objects/log.ts";
import { countsOf, emptyTally } from "../../../shared/platform/traces/tally.ts";
import type { ShadowReport, StatsRange } from "../../../shared/protocol/activity.ts";
import { listTraces } from "../activity.ts";
import type { Call } from "../call.ts";

const RECENT_TRACES = 10;

/** What each hook that is in shadow mode now would have blocked. */
export async function shadowReports({ env, tenant }: Call, range: StatsRange): Promise<ShadowReport[]> {
  const { series, hooks: stats } = await logOf(env, tenant.id).stats(range);
  const countsByHook = new Map(stats.map((counts) => [counts.hookId, counts]));
  const query = { flag: "would_block", since: series[0]?.at, limit: RECENT_TRACES } as const;

  const reports: ShadowReport[] = [];
  for (const { id, name, event } of tenant.config.hooks.filter(({ mode }) => mode === "shadow")) {
    const counts = countsByHook.get(id) ?? countsOf(emptyTally());
    const recent = counts.wouldBlock > 0 ? (await listTraces(env, tenant.config, { ...query, hook: id })).data : [];
    reports.push({ ...counts, hookId: id, name, event, recent });
  }
  return reports;
}
