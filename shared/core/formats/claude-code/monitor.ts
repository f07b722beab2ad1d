import type { JsonDocument } from "../../../protocol/document.ts";
import { skipped } from "../../../protocol/outcome.ts";
import { isObject } from "../../../util/json/raw.ts";
import type { EventRow, Filter } from "../format.ts";

/** This tool watches a socket, or else runs a shell command, which the client first puts to the hooks for Bash. */
export const MONITOR = "Monitor";

export function isMonitoredCommand(payload: JsonDocument): boolean {
  const { hook_event_name: event = "PreToolUse", tool_name: tool, tool_input: input } = payload.value;
  return tool === MONITOR && event === "PreToolUse" && isObject(input) && input.command !== undefined;
}

const NO_COMMAND = skipped("matcher", "The matcher selects Bash, and this Monitor call runs no command.");

/** Lets a matcher that selects Bash, but not Monitor, see each monitored command as a Bash call. */
export function guardMonitor(row: EventRow, filter: Filter): Filter {
  if (row.name !== "PreToolUse" || filter.selects(MONITOR) || !filter.selects("Bash")) return filter;

  const translate = (payload: JsonDocument): JsonDocument | undefined =>
    isMonitoredCommand(payload) ? payload.with({ tool_name: "Bash" }) : undefined;
  return {
    ...filter,
    translate,
    selects: (tool) => tool === MONITOR || filter.selects(tool),
    matches: (payload, facts) =>
      payload.string("tool_name") === MONITOR && !isMonitoredCommand(payload)
        ? NO_COMMAND
        : filter.matches(payload, facts),
  };
}
