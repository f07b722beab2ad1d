import type { Conditions, Detector, RuleHandler } from "../../../../shared/protocol/rule.ts";
import { objectOf, textOf } from "../lib/typed.ts";

const PATTERN_FIELDS = ["runs", "runsOutputOf", "touches", "reads", "writes", "deletes", "contains"] as const;
const DETECTORS = ["secrets", "cards"] as const satisfies Detector[];
export type PatternField = (typeof PATTERN_FIELDS)[number];

/** Patterns are written one to a line, and exceptions as JSON. */
export type RuleDraft = Record<PatternField | "except" | "reason", string> &
  Record<Detector | "ignoreCase", boolean> & { decision: NonNullable<RuleHandler["decision"]> };

export function ruleDraftOf(rule: Partial<RuleHandler> = {}): RuleDraft {
  const patterns = PATTERN_FIELDS.map((field) => [field, [rule[field] ?? []].flat().map(onOneLine).join("\n")]);
  const detects = [rule.detects].flat();
  return {
    ...(Object.fromEntries(patterns) as Record<PatternField, string>),
    secrets: detects.includes("secrets"),
    cards: detects.includes("cards"),
    ignoreCase: rule.ignoreCase ?? false,
    except: rule.except ? JSON.stringify(rule.except, null, 2) : "",
    decision: rule.decision ?? "deny",
    reason: rule.reason ?? "",
  };
}

/** `path` is where the handler stands in the request, for faults. */
export function ruleOf(draft: RuleDraft, path: string): RuleHandler {
  // A space at the end of a regular expression means something.
  const linesOf = (field: PatternField): string[] =>
    draft[field].split(/\r?\n/).flatMap((line) => (line.trim() && (field === "contains" ? line : line.trim())) || []);
  return {
    type: "rule",
    ...Object.fromEntries(PATTERN_FIELDS.map((field) => [field, oneOrMore(linesOf(field))])),
    ignoreCase: draft.ignoreCase || undefined,
    detects: oneOrMore(DETECTORS.filter((detector) => draft[detector])),
    except: objectOf(draft.except, `${path}.except`) as Conditions | undefined,
    decision: draft.decision === "deny" ? undefined : draft.decision,
    reason: textOf(draft.reason),
  };
}

/** Only a regular expression has a use for a line break, and there `\n` means the same. */
function onOneLine(pattern: string): string {
  return pattern.replaceAll("\r", "\\r").replaceAll("\n", "\\n");
}

function oneOrMore<Item>(items: Item[]): Item | Item[] | undefined {
  return items.length > 1 ? items : items[0];
}
