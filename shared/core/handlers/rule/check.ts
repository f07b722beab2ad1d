import { type Finding, jsonPath } from "../../../protocol/errors.ts";
import type { HookDefinition } from "../../../protocol/hook.ts";
import { type Conditions, ConditionsSchema, listOf, type RuleHandler } from "../../../protocol/rule.ts";
import { redactingEffectOf } from "../../formats/effects.ts";
import type { EventRow } from "../../formats/format.ts";
import { patternFaults } from "../../match/faults.ts";
import { compileConditions } from "./conditions.ts";

const FIELDS = ConditionsSchema.keyof().options.filter((field) => field !== "ignoreCase");
const TEXT_FIELDS: readonly string[] = ["contains", "detects"];

/** What is wrong with a rule whose fields have the right types. */
export function checkRule({ handler, mode }: HookDefinition & { handler: RuleHandler }, row: EventRow): Finding[] {
  const exceptions = listOf(handler.except).flatMap((conditions, index) =>
    conditionFaults(conditions, ["handler", "except", ...(Array.isArray(handler.except) ? [index] : [])], row),
  );
  const idle = { path: "mode", message: 'A rule has nothing to deliver. Use "blocking", or "shadow" to try it' };
  return [
    ...decisionFaults(handler, row),
    ...(mode === "non-blocking" ? [idle] : []),
    ...conditionFaults(handler, ["handler"], row),
    ...exceptions,
  ];
}

function decisionFaults({ decision, contains, detects }: RuleHandler, row: EventRow): Finding[] {
  if (decision !== "redact") {
    const message = `${row.name} cannot be blocked, so a rule would do nothing there`;
    return row.decisions.includes("block") ? [] : [{ path: "event", message }];
  }
  const fault = (message: string): Finding[] => [{ path: "handler.decision", message }];
  if (!redactingEffectOf(row.effects))
    return fault(`${row.name} has no output to redact. Use "deny", or an event after a tool`);
  return (contains ?? detects) ? [] : fault('Say what to redact, with "contains" or "detects"');
}

function conditionFaults(conditions: Conditions, path: (string | number)[], row: EventRow): Finding[] {
  const given = FIELDS.filter((field) => conditions[field] !== undefined);
  if (given.length === 0) return [{ path: jsonPath(path), message: `Give a condition: ${FIELDS.join(", ")}` }];

  const isToolCall = row.filters.includes("if") || row.filters.includes("tools");
  return given.flatMap((field) => {
    if (!isToolCall && !TEXT_FIELDS.includes(field)) {
      return { path: jsonPath([...path, field]), message: `${row.name} has no command or file. Use "contains"` };
    }
    const value = conditions[field];
    return listOf<string>(value).flatMap((pattern, index) =>
      patternFaults(jsonPath([...path, field, ...(Array.isArray(value) ? [index] : [])]), () =>
        compileConditions({ [field]: pattern, ignoreCase: conditions.ignoreCase }, "rule"),
      ),
    );
  });
}
