import type { Finding } from "../../protocol/errors.ts";
import { isAsync } from "../../protocol/handler.ts";
import type { Hook, HookDefinition, Mode, StoredHook } from "../../protocol/hook.ts";
import { patternFaults } from "../match/faults.ts";
import { compileProjectGlob } from "../match/project.ts";
import type { EventRow } from "./dialect.ts";
import { findEvent, unknownEventMessage } from "./events.ts";
import { DIALECTS } from "./index.ts";

const DELIVERY_FIELDS = ["retryScheduleMs", "ordered", "afterVerdict"] as const;
const FILTER_FIELDS = ["matcher", "if", "agentId", "tools", "minSeverity"] as const;

/** Everything that is wrong with a hook whose fields have the right types. Paths are relative to the hook. */
export function checkHook(hook: HookDefinition): Finding[] {
  const row = findEvent(hook.event, hook.dialect);
  if (!row) return [{ path: "event", message: unknownEventMessage(hook.event, hook.dialect) }];

  const { project } = hook;
  return [
    ...handlerFaults(hook, row),
    ...modeFaults(hook, row),
    ...filterFaults(hook, row),
    ...patternFaults("project", () => project && compileProjectGlob(project)),
    ...DIALECTS[row.dialect].check(hook, row),
  ];
}

/** Fills in the defaults of a hook that passed `checkHook`. */
export function resolveHook(hook: StoredHook): Hook {
  const row = rowOf(hook);
  const dialect = DIALECTS[row.dialect];
  return {
    ...hook,
    dialect: row.dialect,
    enabled: hook.enabled ?? true,
    mode: modeOf(hook, row) ?? "blocking",
    timeoutMs: hook.timeoutMs ?? dialect.defaultTimeoutMs(hook.handler.type, row),
    onFailure: hook.onFailure ?? dialect.defaultOnFailure,
  };
}

export function rowOf(hook: Pick<HookDefinition, "event" | "dialect">): EventRow {
  const row = findEvent(hook.event, hook.dialect);
  if (!row) throw new Error(unknownEventMessage(hook.event, hook.dialect));
  return row;
}

function modeOf(hook: HookDefinition, row: EventRow): Mode | undefined {
  return hook.mode ?? (isAsync(hook.handler) ? "non-blocking" : row.defaultMode);
}

function handlerFaults({ handler: { type }, device }: HookDefinition, row: EventRow): Finding[] {
  if (!row.handlers.includes(type)) {
    const usable = row.handlers.filter((other) => other !== "callback").join(", ");
    return [{ path: "handler.type", message: `${row.name} does not run ${type} hooks. It runs: ${usable}` }];
  }
  if (device !== undefined && type !== "command" && type !== "http" && type !== "callback") {
    return [{ path: "device", message: "Only command and http hooks run on a device. Remove it" }];
  }
  return [];
}

function modeFaults(hook: HookDefinition, row: EventRow): Finding[] {
  const mode = modeOf(hook, row);
  const fault = (message: string): Finding[] => [{ path: "mode", message }];

  if (mode === undefined) return fault(`${row.name} has no default mode. Choose "blocking" or "non-blocking"`);
  if (!row.modes.includes(mode)) return fault(`${row.name} can only be observed. Use "non-blocking"`);
  if (mode === "non-blocking") return [];
  if (isAsync(hook.handler)) return fault('An async command cannot block. Use "non-blocking", or remove "async"');

  // With `mode` left out, someone who sets a retry schedule expects a delivery and would silently get a gate.
  const stray = hook.mode === undefined ? DELIVERY_FIELDS.find((field) => hook[field]) : undefined;
  return stray ? fault(`"${stray}" is for deliveries, and hooks on ${row.name} block by default. Set the mode`) : [];
}

function filterFaults(hook: HookDefinition, row: EventRow): Finding[] {
  // Claude Code ignores a matcher on an event that has nothing to test, and real files rely on that.
  const tolerated = row.dialect === "claude-code" ? "matcher" : undefined;
  return FILTER_FIELDS.filter(
    (field) => hook[field]?.length && field !== tolerated && !row.filters.includes(field),
  ).map((field) => ({ path: field, message: `${row.name} cannot be filtered by "${field}". Remove it` }));
}
