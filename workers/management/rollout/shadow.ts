import { logOf } from "../../../shared/platform/objects/log.ts";
import { countsOf, emptyTally } from "../../../shared/platform/traces/tally.ts";
import {
  type ListedTrace,
  SHADOW_FLAGS,
  type ShadowFlag,
  type ShadowReport,
  type StatsRange,
} from "../../../shared/protocol/activity.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { listTraces } from "../activity.ts";
import type { Call } from "../call.ts";
import { withHealth } from "../hooks/health.ts";

const RECENT_TRACES = 10;

/** What each hook that is in shadow mode now would have blocked, asked about or rewritten. */
export async function shadowReports(call: Call, range: StatsRange): Promise<ShadowReport[]> {
  const { env, tenant } = call;
  const { series, hooks: stats } = await logOf(env, tenant.id).stats(range);
  const countsByHook = new Map(stats.map((counts) => [counts.hookId, counts]));
  const query = { since: series[0]?.at, limit: RECENT_TRACES } as const;

  const reports: Omit<ShadowReport, "health">[] = [];
  for (const { id, name, event } of tenant.config.hooks.filter(({ mode }) => mode === "shadow")) {
    const counts = countsByHook.get(id) ?? countsOf(emptyTally());
    const found = new Map<string, ListedTrace>();
    for (const flag of (Object.keys(SHADOW_FLAGS) as ShadowFlag[]).filter((flag) => counts[SHADOW_FLAGS[flag]] > 0)) {
      const { data } = await listTraces(env, tenant.config, { ...query, flag, hook: id });
      for (const trace of data) found.set(trace.id, trace);
    }
    const recent = [...found.values()].sort((a, b) => b.id.localeCompare(a.id)).slice(0, RECENT_TRACES);
    reports.push({ ...counts, failures: counts.shadowFailures, hookId: id, name, event: eventText(event), recent });
  }
  return withHealth(call, reports);
}
