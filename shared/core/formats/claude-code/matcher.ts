import type { HookDefinition } from "../../../protocol/hook.ts";
import { compileRegex } from "../../match/regex.ts";
import type { EventRow } from "../format.ts";
import { MONITOR } from "./monitor.ts";
import { isMcpServerName, miscasedTool, namesOfTool } from "./tool-names.ts";

const NAME_LIST = /^[\w ,|-]+$/;
const STRICT_NAME_LIST = /^[\w|]+$/;
const STRICT_EVENTS = ["FileChanged", "StopFailure"];

/** Tests the value of an event's matcher target. Throws a `PatternError`. */
export function compileMatcher(matcher: string | undefined, row: EventRow): (target: string) => boolean {
  if (selectsEverything(matcher) || row.matcherTarget === undefined) return () => true;

  const names = exactNames(matcher, row);
  const test = names ? (name: string): boolean => names.has(name) : compileRegex(matcher);

  switch (row.matcherTarget) {
    case "tool_name":
      return (tool) => namesOfTool(tool).some((name) => test(name));
    case "file_path":
      return (path) => test(path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1));
    case "to_model":
      return (model) => test(model.replace(/\[1m\]$/i, ""));
    default:
      return test;
  }
}

/** What is valid in a matcher, but probably not what its author meant. */
export function matcherWarnings(matcher: string | undefined, row: EventRow): string[] {
  if (selectsEverything(matcher)) return [];
  if (row.matcherTarget === undefined) {
    return [`${row.name} has nothing for a matcher to test, so the matcher is ignored and the hook always runs.`];
  }

  const names = exactNames(matcher, row);
  if (names?.size === 0) return ["The matcher holds no name, so it selects nothing. Remove it to select everything."];

  const warnings = names ? [...names].map((name) => nameWarning(name, row)) : [regexWarning(matcher, row)];
  return warnings.filter((warning) => warning !== undefined);
}

export interface Selection {
  /** None for a regular expression, or for everything. */
  names: string[] | undefined;
  selects(target: string): boolean;
}

export function selectionOf(matcher: string | undefined, row: EventRow): Selection {
  const names = selectsEverything(matcher) || !row.matcherTarget ? undefined : exactNames(matcher, row);
  return { names: names && [...names], selects: compileMatcher(matcher, row) };
}

/** Two regular expressions are taken to overlap. */
export function mayOverlap(a: Selection, b: Selection): boolean {
  return a.names?.some(b.selects) ?? b.names?.some(a.selects) ?? true;
}

/** An `if` rule is about one tool, and sees only the calls that the matcher lets through. */
export function unreachableRuleWarning({ matcher, if: rule }: HookDefinition, row: EventRow): string | undefined {
  const tool = rule?.split("(", 1)[0]?.trim();
  const selects = compileMatcher(matcher, row);
  // A rule for Bash also tests the commands that Monitor runs.
  if (!tool || selects(tool) || (tool === "Bash" && row.name === "PreToolUse" && selects(MONITOR))) return undefined;
  return `The matcher does not select ${tool}, so the rule ${rule} never matches.`;
}

function selectsEverything(matcher: string | undefined): matcher is undefined | "" | "*" {
  return matcher === undefined || matcher === "" || matcher === "*";
}

/** The names that a matcher lists, unless it is a regular expression. */
function exactNames(matcher: string, row: EventRow): Set<string> | undefined {
  if (!(STRICT_EVENTS.includes(row.name) ? STRICT_NAME_LIST : NAME_LIST).test(matcher)) return undefined;
  const names = matcher.split(/[|,]/).map((name) => name.trim());
  return new Set(names.filter((name) => name !== ""));
}

function nameWarning(name: string, row: EventRow): string | undefined {
  if (row.matcherTarget !== "tool_name") return undefined;

  if (name.includes(" ")) return `"${name}" selects nothing: a space does not separate names. Use | or a comma.`;
  if (isMcpServerName(name)) {
    const server = name === "mcp__" ? name : `${name.replace(/__$/, "")}__`;
    return `"${name}" selects nothing: a plain name must be a tool's whole name. Write ${server}.* for its tools.`;
  }
  const spelling = miscasedTool(name);
  return spelling && `"${name}" selects nothing: case matters. Write ${spelling}.`;
}

function regexWarning(matcher: string, row: EventRow): string | undefined {
  const onTools = row.matcherTarget === "tool_name";

  if (/==|&&|\|\|| matches /.test(matcher)) {
    const effect = matcher.includes("||") ? "in which || selects everything" : "which is unlikely to select anything";
    const advice = onTools ? ' Name the tools in the matcher, and test their input with "if".' : "";
    return `A matcher is no expression. It is read as a regular expression on ${row.matcherTarget}, ${effect}.${advice}`;
  }

  const tool = onTools ? /^(\w+)\((?!\?)[^) *:/]*[ *:/][^)]*\)$/.exec(matcher.replaceAll(".*", ""))?.[1] : undefined;
  if (tool) return `A matcher tests only the tool's name. Use the matcher ${tool}, and move ${matcher} to "if".`;

  if (/,(?!\d*\})/.test(matcher)) {
    return "This matcher is read as a regular expression, in which a comma does not separate names. Use |.";
  }
  if (/(?:^|\|)\w\*(?:$|\|)|^\||\|$/.test(matcher)) {
    return "This matcher is read as a regular expression that matches empty text, so it selects everything.";
  }
  return undefined;
}
