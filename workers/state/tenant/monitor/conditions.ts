// What is worth an alert, and how it is worded. None of this does any I/O.
import type { RecentCounts } from "../../../../shared/platform/objects/log.ts";
import type { AlertRule } from "../../../../shared/protocol/alert.ts";
import { countText } from "../../../../shared/protocol/alert-labels.ts";
import { TROUBLES, type Trouble } from "../../../../shared/protocol/coverage.ts";
import { cached } from "../../../../shared/util/cached.ts";
import type { Condition, News } from "./alert-store.ts";

/** More than this many of a kind at once make one alert, so that a fault on every machine does not page once for each. */
const MAX_SEPARATE = 3;
const NAMES_IN_MESSAGE = 10;
const NAMES_IN_PAYLOAD = 100;

export function machineConditions(device: string, troubles: Record<Trouble, string[]>): Condition[] {
  return TROUBLES.filter((trouble) => troubles[trouble].length > 0).map((trouble) => ({
    id: `device_${trouble}/${device}`,
    alert: `device_${trouble}`,
    severity: trouble === "failing" ? "critical" : "warning",
    message: [`The machine ${device} is ${trouble}.`, ...troubles[trouble]].join(" "),
    endMessage: `The machine ${device} is no longer ${trouble}.`,
    device,
  }));
}

/** `counts` are those of the rule's window. */
export function ruleConditions(rule: AlertRule, counts: readonly RecentCounts[]): Condition[] {
  const { name: ruleName, hook, metric, threshold, severity } = rule;
  const alert = metric === "blocks" ? "hook_blocks" : "hook_failures";

  return counts
    .filter((each) => each[metric] >= threshold && (hook === undefined || hook === each.name || hook === each.hookId))
    .map(({ hookId, name, [metric]: count }) => ({
      id: `${alert}/${ruleName}/${hookId}`,
      alert,
      severity,
      message: `"${name}" has ${countText(rule, count)}.`,
      endMessage: `"${name}" no longer meets the alert rule ${ruleName}.`,
      rule: ruleName,
      hookId,
      hookName: name,
      count,
    }));
}

/** Each group becomes one `on_alert` event. */
export function grouped(news: readonly News[]): [News, ...News[]][] {
  const groups = new Map<string, News[]>();
  for (const each of news) cached(groups, [each.alert, each.rule, each.status].join(), () => []).push(each);
  const separated = [...groups.values()].flatMap((group) =>
    group.length > MAX_SEPARATE ? [group] : group.map((each) => [each]),
  );
  return separated as [News, ...News[]][];
}

export function payloadOf([first, ...others]: [News, ...News[]]): Record<string, unknown> {
  const { alert, status, severity, since, device, rule, hookId, hookName, count = 1 } = first;
  const names = others.map((other) => other.device ?? other.hookName);
  const listed = `${names.slice(0, NAMES_IN_MESSAGE).join(", ")}${names.length > NAMES_IN_MESSAGE ? ", …" : "."}`;
  const filter = alert === "hook_blocks" ? "--verdict block" : "--flag failed";
  const pointer = hookId
    ? `traces --hook ${hookId} ${filter}`
    : `device list --coverage ${alert.replace("device_", "")}`;
  const message = [
    status === "firing" ? first.message : first.endMessage,
    others.length > 0 && `The same goes for ${others.length} others: ${listed}`,
    status === "firing" && `See \`hookyard ${pointer}\`.`,
  ];

  return {
    alert,
    status,
    severity,
    message: message.filter(Boolean).join(" "),
    since,
    count: device ? others.length + 1 : count,
    device,
    rule,
    hook_id: hookId,
    hook_name: hookName,
    others: others.length > 0 ? names.slice(0, NAMES_IN_PAYLOAD) : undefined,
  };
}
