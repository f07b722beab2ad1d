// It imports only types, so that neither the CLI nor the console loads zod for it.
import type { SEVERITIES } from "./hook.ts";
import type { Label } from "./labels.ts";

export const ALERT_METRICS = ["failures", "failures_in_a_row", "blocks"] as const;
export type AlertMetric = (typeof ALERT_METRICS)[number];

export const METRIC_NAMES: Record<AlertMetric, string> = {
  failures: "Failures",
  failures_in_a_row: "Failures in a row",
  blocks: "Blocks",
};

export const SEVERITY_LABELS: Record<(typeof SEVERITIES)[number], Label> = {
  info: { text: "Info", tone: "info" },
  warning: { text: "Warning", tone: "warn" },
  critical: { text: "Critical", tone: "bad" },
};

interface Threshold {
  hook?: string | undefined;
  metric: AlertMetric;
  threshold: number;
  windowMinutes: number;
}

/** As in "failed 5 times in a row within 10 minutes". */
export function countText({ metric, windowMinutes }: Threshold, count: number): string {
  const times = count === 1 ? "once" : `${count} times${metric === "failures_in_a_row" ? " in a row" : ""}`;
  const window = windowMinutes === 1 ? "a minute" : `${windowMinutes} minutes`;
  return `${metric === "blocks" ? "blocked" : "failed"} ${times} within ${window}`;
}

export function ruleText(rule: Threshold): string {
  return `${rule.hook === undefined ? "Any hook" : `"${rule.hook}"`} has ${countText(rule, rule.threshold)}`;
}
