import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Draft } from "../lib/use-draft.ts";
import { Checkbox, Choice, TextField } from "../ui/fields.tsx";
import type { PatternField, RuleDraft } from "./rule-draft.ts";

const DECISION_NAMES: Record<RuleDraft["decision"], string> = { deny: "Deny", ask: "Ask", redact: "Redact" };
const RARE_FIELDS = ["reads", "writes", "deletes", "runsOutputOf", "except"] as const;
const MAX_ROWS = 8;

export function RuleFields({ draft: { values, bind }, path }: { draft: Draft<RuleDraft>; path: string }): VNode {
  const [startsOpen] = useState(RARE_FIELDS.some((name) => values[name]));
  const lines = (name: PatternField | "except", label: string, placeholder: string, hint?: string): VNode => {
    const rows = Math.min(Math.max(values[name].split("\n").length, 2), MAX_ROWS);
    return <TextField mono path={`${path}.${name}`} {...{ label, placeholder, hint, rows }} {...bind(name)} />;
  };

  return (
    <>
      <p class="muted">Every condition that you fill in must hold. Of several lines in one field, one is enough.</p>
      <div class="columns">
        {lines("runs", "Runs", "git push --force", "A program, and words among its arguments.")}
        {lines("touches", "Touches", "**/.ssh/*", "A glob for a file that is read, written or deleted.")}
      </div>
      {lines("contains", "Contains", "drop\\s+table", "A regular expression, looked for in the event's text.")}
      <Checkbox label="Ignore case in Contains" {...bind("ignoreCase")} />
      <div class="columns">
        <Checkbox label="Holds a secret" {...bind("secrets")} />
        <Checkbox label="Holds a card number" {...bind("cards")} />
      </div>
      <details open={startsOpen}>
        <summary>More conditions, and exceptions</summary>
        <div class="stack">
          <div class="columns">
            {lines("reads", "Reads", ".env")}
            {lines("writes", "Writes", "migrations/**")}
          </div>
          <div class="columns">
            {lines("deletes", "Deletes", "~/**")}
            {lines("runsOutputOf", "Runs the output of", "curl")}
          </div>
          {lines("except", "Exceptions", '[{ "runs": "git push --dry-run" }]', "The same conditions, as JSON.")}
        </div>
      </details>
      <Choice
        label="Decision"
        path={`${path}.decision`}
        options={["deny", "ask", "redact"]}
        names={DECISION_NAMES}
        {...bind("decision")}
      />
      <TextField
        label="Reason"
        path={`${path}.reason`}
        rows={2}
        hint="What the agent is told. Say what to do instead."
        {...bind("reason")}
      />
    </>
  );
}
