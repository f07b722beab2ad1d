import type { VNode } from "preact";
import type { InboundSettings, Interpreter } from "../../../../shared/protocol/inbound.ts";
import { get } from "../lib/api.ts";
import { mergeAs } from "../lib/merge.ts";
import { type Bound, type Draft, draftOf } from "../lib/use-draft.ts";
import { Button } from "../ui/button.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { Options, SelectField, TextField } from "../ui/fields.tsx";
import { Panel } from "../ui/layout.tsx";
import type { InboundPartProps } from "./inbound-part.ts";

const TEST_NAMES = { field: "The body has this JSON field", pattern: "The body matches this pattern" };

interface Rule {
  name: string;
  test: keyof typeof TEST_NAMES;
  operand: string;
  hint: string;
}

const NEW_RULE: Rule = { name: "", test: "field", operand: "", hint: "" };

export function Interpreters({ settings: { interpreters = [] }, version, save }: InboundPartProps): VNode {
  const rules = interpreters.map(ruleOf);
  const edit = (
    <EditButton
      button={{ icon: "edit", label: "Edit interpreters", children: "Edit" }}
      title="Interpreters"
      sheet
      initial={rulesOf({ interpreters })}
      latest={{ read: () => get("/v1/inbound").then(rulesOf), merge: mergeAs(settingsOf, rulesOf) }}
      version={version}
      fields={({ bind }) => <RuleList {...bind("rules")} />}
      onSave={(values, { version }) => save({ interpreters: [], ...settingsOf(values) }, version)}
    />
  );

  return (
    <Panel
      title="Interpreters"
      about="Rules that put a hint before a message, to tell the agent what it is."
      actions={edit}
    >
      {rules.length === 0 && <p class="muted">None yet. Add one for each kind of message that a channel carries.</p>}
      <ul class="item-list">
        {rules.map(({ name, test, operand, hint }, index) => (
          <li key={index}>
            <p class="row">
              <span class="strong">{name}</span>
              <span class="muted">{test === "field" ? "has the field" : "matches"}</span>
              <code>{operand}</code>
            </p>
            <p class="muted">{hint}</p>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function RuleList({ value, onChange }: Bound<Rule[]>): VNode {
  return (
    <>
      {value.map((rule, index) => (
        <RuleFields
          key={index}
          index={index}
          draft={draftOf({ value: rule, onChange: (next) => onChange(value.with(index, next)) })}
          onRemove={() => onChange(value.toSpliced(index, 1))}
        />
      ))}
      <div>
        <Button icon="plus" onClick={() => onChange([...value, NEW_RULE])}>
          Add interpreter
        </Button>
      </div>
    </>
  );
}

function RuleFields({
  index,
  draft: { values, bind },
  onRemove,
}: {
  index: number;
  draft: Draft<Rule>;
  onRemove(): void;
}): VNode {
  const path = `interpreters[${index}]`;
  const remove = <Button look="quiet" icon="trash" label={`Remove interpreter ${index + 1}`} onClick={onRemove} />;
  return (
    <fieldset class="panel panel-body stack" aria-label={`Interpreter ${index + 1}`}>
      <TextField label="Name" path={`${path}.name`} required action={remove} {...bind("name")} />
      <div class="columns">
        <SelectField label="When" {...bind("test")}>
          <Options labels={TEST_NAMES} />
        </SelectField>
        <TextField
          label={values.test === "field" ? "Field" : "Pattern"}
          path={`${path}.${values.test}`}
          required
          mono
          {...bind("operand")}
        />
      </div>
      <TextField label="Hint" path={`${path}.hint`} required rows={2} {...bind("hint")} />
    </fieldset>
  );
}

/** An empty list opens with one blank rule to fill in. */
function rulesOf({ interpreters = [] }: InboundSettings): { rules: Rule[] } {
  return { rules: interpreters.length > 0 ? interpreters.map(ruleOf) : [NEW_RULE] };
}

function settingsOf({ rules }: { rules: Rule[] }): InboundSettings {
  const filled = rules.filter((rule) => rule !== NEW_RULE);
  return filled.length > 0 ? { interpreters: filled.map(interpreterOf) } : {};
}

function ruleOf({ name, field, pattern = "", hint }: Interpreter): Rule {
  return { name, test: field === undefined ? "pattern" : "field", operand: field ?? pattern, hint };
}

function interpreterOf({ name, test, operand, hint }: Rule): Interpreter {
  return { name: name.trim(), [test]: test === "field" ? operand.trim() : operand, hint };
}
