import type { Command } from "commander";
import type { AlertRule, OpenAlert } from "../../../shared/protocol/alert.ts";
import { ALERT_METRICS, ruleText } from "../../../shared/protocol/alert-labels.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printResult, printTable, warn } from "../../base/output.ts";
import { localTime } from "../format.ts";
import { patchOf, subcommand } from "../options.ts";

const EXAMPLES = `
Examples:
  hookyard alerts set many-blocks metric=blocks threshold=50 windowMinutes=5
  hookyard alerts set scanner-down hook=scanner metric=failures threshold=3 severity=critical
  hookyard alerts set failing-guard enabled=false`;

const ALERT_COLUMNS: Columns<OpenAlert> = {
  since: ({ since }) => localTime(since),
  severity: ({ severity }) => severity,
  message: ({ message }) => message,
};

const RULE_COLUMNS: Columns<AlertRule> = {
  name: ({ name }) => name,
  severity: ({ severity }) => severity,
  state: ({ enabled, isDefault }) => (isDefault ? "default" : enabled ? "on" : "off"),
  when: ruleText,
};

export function register(program: Command): void {
  const alerts = program.command("alerts").description("show open alerts, and set the rules that raise them");
  alerts.addHelpText("after", EXAMPLES);

  subcommand(alerts, "list", "list the alerts on hooks and machines that have not ended").action(list);
  subcommand(alerts, "rules", "list the alert rules").action(async (options: OutputOptions) =>
    printTable(await new Api().list("/v1/alert-rules"), RULE_COLUMNS, options),
  );
  subcommand(alerts, "set", "add an alert rule, or change one")
    .argument("<name>", "the rule's name")
    .argument(
      "<field=value...>",
      `hook, metric (${ALERT_METRICS.join(", ")}), threshold, windowMinutes, severity or enabled`,
    )
    .action(set);
  subcommand(alerts, "remove", "delete an alert rule, or return the default one to how it came")
    .argument("<name>", "the rule's name")
    .action(remove);
}

async function list(options: OutputOptions): Promise<void> {
  printTable(await new Api().list("/v1/alerts"), ALERT_COLUMNS, { ...options, empty: "No alert is open." });
}

async function set(name: string, changes: string[], options: OutputOptions): Promise<void> {
  const api = new Api();
  const [rules, hooks] = await Promise.all([api.list("/v1/alert-rules"), api.list("/v1/hooks")]);
  const fields = Object.entries({ ...rules.find((rule) => rule.name === name), ...patchOf(changes) });
  // The gateway checks the fields.
  const json = Object.fromEntries(fields.filter(([, value]) => value !== null)) as AlertRule;

  const rule = await api.put("/v1/alert-rules/:name", { param: { name }, json });
  printResult(rule, options, `${name} is ${rule.enabled ? "on" : "off"}, as ${rule.severity}: ${ruleText(rule)}.`);
  const { hearsAlerts } = await import("../../../shared/core/formats/events.ts");
  if (!options.json && !hooks.some(hearsAlerts)) warn("No hook is on on_alert, so nobody is told of an alert.");
}

async function remove(name: string, options: OutputOptions): Promise<void> {
  await new Api().delete("/v1/alert-rules/:name", { param: { name } });
  printResult({ name, deleted: true }, options, `Deleted your alert rule ${name}.`);
}
