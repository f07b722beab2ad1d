import type { Totals } from "../../../shared/platform/objects/log.ts";
import { durationsUpTo, type Tally } from "../../../shared/platform/traces/tally.ts";
import type { Backlog } from "../../../shared/protocol/delivery.ts";

export const PROMETHEUS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export interface Readings {
  tenantId: string;
  configVersion: number;
  totals: Totals;
  backlog: Backlog;
}

type Labels = Record<string, string>;
type Sample = { suffix?: string; labels: Labels; value: number };
type Metric = [name: string, type: "counter" | "gauge" | "histogram", help: string, samples: Sample[]];

/** Powers of two, at which a tally's histogram is exact. */
const BUCKETS_MS = [1, 4, 16, 64, 256, 1024, 4096, 16_384, 65_536];

/** One tenant's metrics in Prometheus's text format. */
export function metricsText({ tenantId, configVersion, totals, backlog }: Readings): string {
  const { events } = totals;
  const hooks = totals.hooks.map(({ hookId, name, tally }) => ({ labels: { hook_id: hookId, hook: name }, tally }));
  const lanes = backlog.hooks.map((lane) => ({ labels: { hook_id: lane.hookId, hook: lane.hookName }, ...lane }));

  const one = (value: number): Sample[] => [{ labels: {}, value }];
  const perHook = (counter: Exclude<keyof Tally, "histogram">): Sample[] =>
    hooks.map(({ labels, tally }) => ({ labels, value: tally[counter] }));
  const perLane = (gauge: "pending" | "dead"): Sample[] =>
    lanes.map((lane) => ({ labels: lane.labels, value: lane[gauge] }));
  const hookDurations = hooks.flatMap(({ labels, tally }) => histogram(tally, labels));

  const metrics: Metric[] = [
    ["events_total", "counter", "Events traced.", one(events.count)],
    ["events_blocked_total", "counter", "Events answered with a block.", one(events.blocks)],
    ["events_let_through_total", "counter", "Events on which a hook failed open.", one(events.letThrough)],
    ["event_duration_seconds", "histogram", "Time to the answer.", histogram(events, {})],
    ["hook_runs_total", "counter", "Calls of a hook, and events queued for it.", perHook("count")],
    ["hook_blocks_total", "counter", "Blocks by a hook's answer or failure.", perHook("blocks")],
    ["hook_failures_total", "counter", "Calls that gave no usable answer.", perHook("failures")],
    ["hook_let_through_total", "counter", "Failures after which the action went on.", perHook("letThrough")],
    ["hook_would_block_total", "counter", "Blocks in shadow mode.", perHook("wouldBlock")],
    ["hook_would_ask_total", "counter", "Asks in shadow mode.", perHook("wouldAsk")],
    ["hook_would_defer_total", "counter", "Defers in shadow mode.", perHook("wouldDefer")],
    ["hook_would_rewrite_total", "counter", "Rewrites in shadow mode.", perHook("wouldRewrite")],
    ["hook_duration_seconds", "histogram", "Time that a call took.", hookDurations],
    ["deliveries_pending", "gauge", "Deliveries that are stored and not finished.", perLane("pending")],
    ["deliveries_dead", "gauge", "Dead deliveries within retention.", perLane("dead")],
    ["deliveries_pending_bytes", "gauge", "The size of the pending deliveries.", one(backlog.pendingBytes)],
    ["deliveries_refused_total", "counter", "Events refused at the pending limit.", one(backlog.refused)],
    ["trace_storage_bytes", "gauge", "The space that traces take.", one(totals.storedBytes)],
    ["config_version", "gauge", "The version of the configuration in force.", one(configVersion)],
  ];
  return `${metrics.flatMap((metric) => linesOf(metric, { tenant: tenantId })).join("\n")}\n`;
}

function histogram(tally: Tally, labels: Labels): Sample[] {
  const bucket = (le: string, limitMs: number): Sample => ({
    suffix: "_bucket",
    labels: { ...labels, le },
    value: durationsUpTo(tally, limitMs),
  });
  const all = bucket("+Inf", Number.POSITIVE_INFINITY);

  return [
    ...BUCKETS_MS.map((limitMs) => bucket(String(limitMs / 1000), limitMs)),
    all,
    { suffix: "_sum", labels, value: tally.sumMs / 1000 },
    { suffix: "_count", labels, value: all.value },
  ];
}

function linesOf([name, type, help, samples]: Metric, common: Labels): string[] {
  return [
    `# HELP hookyard_${name} ${help}`,
    `# TYPE hookyard_${name} ${type}`,
    ...samples.map(
      ({ suffix = "", labels, value }) => `hookyard_${name}${suffix}${labelText({ ...common, ...labels })} ${value}`,
    ),
  ];
}

/** The format has three escapes, and refuses the others that JSON would write. */
function labelText(labels: Labels): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([label, value]) => `${label}="${escaped(value)}"`);
  return `{${pairs.join(",")}}`;
}
