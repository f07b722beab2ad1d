import * as z from "zod";
import { ALERT_METRICS } from "./alert-labels.ts";
import { NameSchema, SEVERITIES } from "./hook.ts";

/** @limit Tenants: Alert rules */
export const MAX_ALERT_RULES = 100;
/** The log keeps its counts by the minute for this long. */
const MAX_WINDOW_MINUTES = 60;

const SeveritySchema = z.enum(SEVERITIES);

export const AlertRuleNameSchema = NameSchema.regex(/^[^_]/, "Start with a letter or digit");

export const AlertRuleInputSchema = z.strictObject({
  hook: z.string().min(1).max(300).optional().describe("A hook's name or id. Without it, each hook is counted apart."),
  metric: z.enum(ALERT_METRICS).describe("What is counted. A run in shadow mode never is."),
  threshold: z.int().min(1).describe("The count at which the alert is raised."),
  windowMinutes: z.int().min(1).max(MAX_WINDOW_MINUTES).default(10).describe("How far back it counts."),
  severity: SeveritySchema.default("warning").describe("That of the alert, and of the notice of its end."),
  enabled: z.boolean().default(true).describe("Whether the rule applies."),
});
type StoredAlertRule = z.infer<typeof AlertRuleInputSchema>;

export const AlertRuleSchema = AlertRuleInputSchema.extend({
  name: z.string(),
  isDefault: z.boolean().describe("It is built in, and has not been changed."),
});
export type AlertRule = z.infer<typeof AlertRuleSchema>;

const DEFAULT_ALERT_RULES: Record<string, StoredAlertRule> = {
  "failing-guard": {
    metric: "failures_in_a_row",
    threshold: 5,
    windowMinutes: MAX_WINDOW_MINUTES,
    severity: "critical",
    enabled: true,
  },
};

/** A tenant's own rule takes the place of a default of the same name. */
export function alertRulesOf({
  alertRules = {},
}: {
  alertRules?: Record<string, StoredAlertRule> | undefined;
}): AlertRule[] {
  return Object.entries({ ...DEFAULT_ALERT_RULES, ...alertRules }).map(([name, rule]) => ({
    name,
    ...rule,
    isDefault: !Object.hasOwn(alertRules, name),
  }));
}

/** Trouble that lasts. `on_alert` hooks hear of it when it starts, and when it ends. */
export const OpenAlertSchema = z.object({
  id: z.string(),
  alert: z.enum(["device_paused", "device_failing", "device_behind", "hook_failures", "hook_blocks"]),
  severity: SeveritySchema,
  message: z.string(),
  since: z.iso.datetime(),
  device: z.string().optional(),
  rule: z.string().optional(),
  hookId: z.string().optional(),
  hookName: z.string().optional(),
  count: z.int().optional().describe("What the rule had counted when the alert was raised."),
});
export type OpenAlert = z.infer<typeof OpenAlertSchema>;
