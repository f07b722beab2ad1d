import type { VNode } from "preact";
import type { AlertRule } from "../../../../shared/protocol/alert.ts";
import { ALERT_METRICS, METRIC_NAMES, ruleText, SEVERITY_LABELS } from "../../../../shared/protocol/alert-labels.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { get, write } from "../lib/api.ts";
import { numberOf, textOf } from "../lib/typed.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useList } from "../lib/use-resource.ts";
import { Badge, Badges } from "../ui/badge.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { Checkbox, Choice, Options, SelectField, TextField } from "../ui/fields.tsx";
import { textsOf } from "../ui/filters.tsx";
import { Panel } from "../ui/layout.tsx";
import { type Column, ListTable } from "../ui/table.tsx";

type RuleDraft = Pick<AlertRule, "name" | "metric" | "severity" | "enabled"> &
  Record<"hook" | "threshold" | "windowMinutes", string>;

const NEW_RULE: RuleDraft = {
  name: "",
  hook: "",
  metric: "failures",
  threshold: "10",
  windowMinutes: "10",
  severity: "warning",
  enabled: true,
};

export function AlertRules({ hooks }: { hooks: HookView[] }): VNode {
  const list = useList("/v1/alert-rules", { all: true });

  const columns: Column<AlertRule>[] = [
    { title: "Severity", cell: ({ severity }) => <Badges labels={[SEVERITY_LABELS[severity]]} /> },
    {
      title: "Rule",
      kind: "main",
      cell: (rule) => (
        <>
          <div class="row">
            <span class="strong">{rule.name}</span>
            {rule.isDefault && <Badge>Default</Badge>}
            {!rule.enabled && <Badge>Off</Badge>}
          </div>
          <p class="hint">{ruleText(rule)}.</p>
        </>
      ),
    },
    { title: "Actions", kind: "actions", cell: (rule) => <Actions rule={rule} hooks={hooks} /> },
  ];
  const add = (
    <EditButton
      button={{ icon: "plus", children: "Add rule" }}
      title="Add alert rule"
      initial={NEW_RULE}
      fields={(draft) => (
        <>
          <TextField label="Name" path="name" required {...draft.bind("name")} />
          <RuleFields draft={draft} hooks={hooks} />
        </>
      )}
      onSave={create}
    />
  );

  return (
    <Panel title="Rules" about="Each hook is counted apart, whichever judge ran it." actions={add} flush>
      <ListTable list={list} columns={columns} keyOf={({ name }) => name} />
    </Panel>
  );
}

function Actions({ rule, hooks }: { rule: AlertRule; hooks: HookView[] }): VNode {
  const { name, hook = "", threshold, windowMinutes } = rule;
  return (
    <>
      <EditButton<RuleDraft>
        button={{ look: "quiet", icon: "edit", label: `Edit ${name}` }}
        title={name}
        initial={{ ...rule, hook, threshold: String(threshold), windowMinutes: String(windowMinutes) }}
        fields={(draft) => <RuleFields draft={draft} hooks={hooks} />}
        onSave={save}
      />
      {!rule.isDefault && (
        <ConfirmButton
          look="quiet"
          icon="trash"
          verb="Delete"
          subject={name}
          consequence="Its open alerts end. If it took the place of the default rule, that applies again."
          onConfirm={() => write("DELETE", "/v1/alert-rules/:name", { param: { name } })}
        />
      )}
    </>
  );
}

function RuleFields({ draft: { values, bind }, hooks }: { draft: Draft<RuleDraft>; hooks: HookView[] }): VNode {
  const names = [...hooks.map(({ name }) => name), values.hook].filter(Boolean);
  return (
    <>
      <SelectField label="Hook" path="hook" {...bind("hook")}>
        <option value="">Any hook</option>
        <Options labels={Object.fromEntries(names.map((name) => [name, name]))} />
      </SelectField>
      <Choice label="Count" options={ALERT_METRICS} names={METRIC_NAMES} {...bind("metric")} />
      <div class="columns">
        <TextField label="Threshold" path="threshold" required hint="It alerts at this count." {...bind("threshold")} />
        <TextField
          label="Minutes"
          path="windowMinutes"
          required
          hint="How far back it counts, up to 60."
          {...bind("windowMinutes")}
        />
      </div>
      <SelectField label="Severity" {...bind("severity")}>
        <Options labels={textsOf(SEVERITY_LABELS)} />
      </SelectField>
      <Checkbox label="Switched on" {...bind("enabled")} />
    </>
  );
}

async function create(draft: RuleDraft): Promise<unknown> {
  const name = draft.name.trim();
  const { data: rules } = await get("/v1/alert-rules", { query: { limit: 1000 } });
  if (rules.some((rule) => rule.name === name)) throw new Error(`There is a rule ${name} already. Edit that one.`);
  return save({ ...draft, name });
}

function save({ name, hook, metric, threshold, windowMinutes, severity, enabled }: RuleDraft): Promise<unknown> {
  const counts = {
    threshold: numberOf(threshold, "threshold") ?? 0,
    windowMinutes: numberOf(windowMinutes, "windowMinutes"),
  };
  return write("PUT", "/v1/alert-rules/:name", {
    param: { name },
    json: { hook: textOf(hook), metric, ...counts, severity, enabled },
  });
}
