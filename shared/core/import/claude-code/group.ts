import { HookDefinitionSchema } from "../../../protocol/hook.ts";
import { isObject } from "../../../util/json/raw.ts";
import type { ClaudeCodeRow } from "../../formats/claude-code/events.ts";
import { matcherWarnings } from "../../formats/claude-code/matcher.ts";
import type { Entry } from "./entry.ts";
import { type Place, readHandler } from "./handler.ts";
import type { Path, Report } from "./report.ts";

type EventPlace = Pick<Place, "row" | "owner">;

const GROUP = '{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}';

/** Reads one event's list of matcher groups. */
export function readGroups(groups: unknown, place: EventPlace, report: Report): Entry[] {
  const { row } = place;
  const path = ["hooks", row.name];
  if (Array.isArray(groups)) return groups.flatMap((group, index) => readGroup(group, place, [...path, index], report));

  report.fault(path, `Expected a list of matcher groups: "${row.name}": [${GROUP}]`);
  return [];
}

function readGroup(group: unknown, place: EventPlace, path: Path, report: Report): Entry[] {
  const { row } = place;
  if (!isObject(group) || group.hooks === undefined) {
    report.fault(path, `Expected a matcher group, with its handlers in a "hooks" list: "${row.name}": [${GROUP}]`);
    return [];
  }

  const { hooks, matcher: written } = report.known(group, ["matcher", "hooks"], path);
  const selection = readMatcher(written, row, [...path, "matcher"], report);
  if (!Array.isArray(hooks)) {
    report.fault([...path, "hooks"], `Expected a list of handlers, in square brackets: ${GROUP}`);
    return [];
  }

  // The handlers of a group that cannot run are read all the same, so that one import lists every fault.
  const entries = hooks.flatMap(
    (handler, index) => readHandler(handler, { ...place, ...selection, path: [...path, "hooks", index] }, report) ?? [],
  );
  return selection ? entries : [];
}

/** Returns nothing if the group cannot run, and no matcher if it selects everything. */
function readMatcher(
  written: unknown,
  row: ClaudeCodeRow,
  path: Path,
  report: Report,
): { matcher?: string } | undefined {
  const { data: matcher, error } = HookDefinitionSchema.shape.matcher.safeParse(written);
  if (error) {
    report.fault(path, 'Expected a string of up to 2,000 characters, such as "Edit|Write".');
    return undefined;
  }
  if (!matcher || matcher === "*") return {};

  const applies = row.filters.includes("matcher");
  if (applies && !isJavaScriptRegex(matcher)) {
    report.warn(
      path,
      "Skipped, as Claude Code skips it: the matcher is not a valid regular expression. Write names, as in " +
        '"Edit|Write", or a pattern, as in "mcp__db__.*".',
    );
    return undefined;
  }

  for (const warning of matcherWarnings(matcher, row)) report.warn(path, warning);
  return applies ? { matcher } : {};
}

/** Only compiles the pattern. One that is valid here, but that Hookyard cannot run, is a fault and not a skip. */
function isJavaScriptRegex(source: string): boolean {
  try {
    new RegExp(source);
    return true;
  } catch {
    return false;
  }
}
