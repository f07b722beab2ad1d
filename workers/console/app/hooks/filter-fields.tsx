import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { AGENT_TITLES, CODING_AGENTS } from "../../../../shared/protocol/agent-names.ts";
import { listOf } from "../lib/typed.ts";
import type { Bound, Draft } from "../lib/use-draft.ts";
import { useResource } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Options, SelectField, TextField } from "../ui/fields.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notice } from "../ui/notice.tsx";
import type { HookDraft } from "./hook-draft.ts";

const SEVERITY_NAMES: Record<HookDraft["minSeverity"], string> = {
  "": "Any",
  info: "info",
  warning: "warning",
  critical: "critical",
};

/** The filters that the event's row allows. */
export function FilterFields({ draft }: { draft: Draft<HookDraft> }): VNode {
  const { values, bind } = draft;
  const { filters } = values.row;
  return (
    <>
      {filters.includes("matcher") && <MatcherField draft={draft} />}
      {filters.includes("if") && (
        <TextField
          label="Only if"
          path="if"
          mono
          placeholder="Bash(git push *)"
          hint="One permission rule, tested against the tool's input."
          {...bind("if")}
        />
      )}
      {filters.includes("minSeverity") && (
        <SelectField label="Minimum severity" path="minSeverity" {...bind("minSeverity")}>
          <Options labels={SEVERITY_NAMES} />
        </SelectField>
      )}
      {filters.includes("agentId") && (
        <TextField label="Agent id" path="agentId" mono hint="Leave it empty for every agent." {...bind("agentId")} />
      )}
      {filters.includes("agents") && <AgentsField {...bind("agents")} />}
    </>
  );
}

function AgentsField({ value, onChange }: Bound<HookDraft["agents"]>): VNode {
  return (
    <fieldset class="field">
      <legend>Only these agents</legend>
      <div class="columns">
        {CODING_AGENTS.map((agent) => (
          <Checkbox
            key={agent}
            label={AGENT_TITLES[agent]}
            value={value.includes(agent)}
            onChange={(isOn) =>
              onChange(CODING_AGENTS.filter((each) => (each === agent ? isOn : value.includes(each))))
            }
          />
        ))}
      </div>
    </fieldset>
  );
}

function MatcherField({ draft: { values, bind, change } }: { draft: Draft<HookDraft> }): VNode {
  const { row, matcher, tools } = values;
  const hasToolList = row.filters.includes("tools");
  const isAboutTools = hasToolList || row.matcherTarget === "tool_name";
  const [isPicking, setPicking] = useState(tools.length > 0);

  // Claude Code has no list of tools. It writes their names in the matcher, with bars between them.
  const names = hasToolList ? tools : namesIn(matcher);
  const pick = (next: string[]): void => change(hasToolList ? { tools: next } : { matcher: next.join("|") });
  const form = hasToolList ? "A regular expression" : "Names with | between them, or a regular expression";

  return (
    <>
      <TextField
        label={isAboutTools ? "Tool name pattern" : "Matcher"}
        path="matcher"
        mono
        placeholder={isAboutTools ? (hasToolList ? "^send_email$" : "Edit|Write") : undefined}
        hint={
          isAboutTools
            ? `${form}. With no pattern or tool, it runs for all.`
            : `${form}, tested against ${row.matcherTarget}.`
        }
        action={
          isAboutTools ? (
            <Button expanded={isPicking} onClick={() => setPicking(!isPicking)}>
              Select tools
            </Button>
          ) : undefined
        }
        {...bind("matcher")}
      />
      {isAboutTools &&
        isPicking &&
        (names ? (
          <ToolList value={names} onChange={pick} />
        ) : (
          <Notice>This pattern is a regular expression. Clear it to pick tools by name.</Notice>
        ))}
    </>
  );
}

/** The tools that a Claude Code matcher lists, unless it is a regular expression. */
function namesIn(matcher: string): string[] | undefined {
  if (matcher.trim() === "*") return [];
  return /^[\w ,|-]*$/.test(matcher) ? (listOf(matcher, /[|,]/) ?? []) : undefined;
}

function ToolList({ value, onChange }: Bound<string[]>): VNode {
  const seen = useResource("/v1/seen");
  // A tool that is chosen but was never seen stays in the list after it is unticked.
  const [chosenAtFirst] = useState(value);

  return (
    <fieldset class="tool-list" aria-label="Tools">
      <Loaded from={seen}>
        {({ tools }) => {
          const names = [...new Set([...tools.map(({ name }) => name), ...chosenAtFirst, ...value])].sort();
          if (names.length === 0) return <p class="muted">Tools appear here once an agent has called them.</p>;
          return names.map((name) => (
            <Checkbox
              key={name}
              label={name}
              value={value.includes(name)}
              onChange={(isOn) => onChange(isOn ? [...value, name] : value.filter((other) => other !== name))}
            />
          ));
        }}
      </Loaded>
    </fieldset>
  );
}
