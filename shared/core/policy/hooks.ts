import type { Finding } from "../../protocol/errors.ts";
import { EVERY_EVENT, isSeveralEvents, needsVerdict } from "../../protocol/feed.ts";
import { FEED_FIELDS } from "../../protocol/feed-fields.ts";
import { HANDLER_TYPES, isAsync } from "../../protocol/handler.ts";
import type { Hook, HookDefinition, Mode, StoredHook } from "../../protocol/hook.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../protocol/limits.ts";
import { FILTER_FIELDS, findEvent, rowOf, rowsOf, unknownEventMessage } from "../formats/events.ts";
import type { EventRow } from "../formats/format.ts";
import { FORMATS } from "../formats/index.ts";
import { kindOf } from "../handlers/index.ts";
import { patternFaults } from "../match/faults.ts";
import { compileProjectGlob } from "../match/project.ts";

const DELIVERY_FIELDS = ["retryScheduleMs", "ordered", "afterVerdict"] as const;

/** Everything that is wrong with a hook whose fields have the right types. Paths are relative to the hook. */
export function checkHook(hook: HookDefinition): Finding[] {
  const faults = [...eventFaults(hook), ...feedFaults(hook)];
  if (faults.length > 0) return faults;
  const found = rowsOf(hook).flatMap((row) => faultsOn(hook, row));
  return [...new Map(found.map((fault) => [`${fault.path} ${fault.message}`, fault])).values()];
}

function eventFaults(hook: HookDefinition): Finding[] {
  const { event, dialect } = hook;
  if (event === EVERY_EVENT) {
    return rowsOf(hook).length > 0 ? [] : [{ path: "event", message: "No event takes all of this hook's filters" }];
  }
  const unknown = [event].flat().filter((name) => !findEvent(name, dialect));
  return unknown.map((name) => ({ path: "event", message: unknownEventMessage(name, dialect) }));
}

function faultsOn(hook: HookDefinition, row: EventRow): Finding[] {
  const { project } = hook;
  return [
    ...handlerFaults(hook, row),
    ...(kindOf(hook).check?.(hook, row) ?? []),
    ...modeFaults(hook, row),
    ...filterFaults(hook, row),
    ...patternFaults("project", () => project && compileProjectGlob(project)),
    ...FORMATS[row.dialect].check(hook, row),
  ];
}

/** Fills in the defaults of a hook that passed `checkHook`. */
export function resolveHook(hook: StoredHook): Hook {
  return resolveHookOn(hook, rowOf(hook));
}

/** The same for one of a feed's events. */
export function resolveHookOn(hook: StoredHook, row: EventRow): Hook {
  const format = FORMATS[row.dialect];
  const defaultTimeoutMs = isSeveralEvents(hook.event)
    ? BACKGROUND_TIMEOUT_MS
    : format.defaultTimeoutMs(hook.handler.type, row);
  return {
    ...hook,
    event: row.name,
    dialect: row.dialect,
    enabled: hook.enabled ?? true,
    mode: modeOf(hook, row) ?? "blocking",
    timeoutMs: hook.timeoutMs ?? defaultTimeoutMs,
    onFailure:
      hook.onFailure ?? (kindOf(hook).failsClosed && row.failureBlocks !== "never" ? "block" : format.defaultOnFailure),
  };
}

/** What looks like a mistake in a hook that passed `checkHook`. */
export function hookWarnings(hook: HookDefinition): string[] {
  const row = rowOf(hook);
  return [...(FORMATS[row.dialect].warn?.(hook, row) ?? []), ...(kindOf(hook).warn?.(hook.handler) ?? [])];
}

function modeOf(hook: HookDefinition, row: EventRow): Mode | undefined {
  return hook.mode ?? (isAsync(hook.handler) || feedFieldOf(hook) ? "non-blocking" : row.defaultMode);
}

/** The first field that only a feed can have. */
function feedFieldOf(hook: HookDefinition): string | undefined {
  return isSeveralEvents(hook.event) ? "event" : FEED_FIELDS.find((field) => hook[field]);
}

function feedFaults(hook: HookDefinition): Finding[] {
  const path = feedFieldOf(hook);
  if (path === undefined) return [];
  if (hook.handler.type !== "http" || (hook.mode ?? "non-blocking") !== "non-blocking") {
    const what = path === "event" ? "be on several events" : `have "${path}"`;
    return [{ path, message: `Only a feed, which is a non-blocking http hook, can ${what}` }];
  }
  return hook.afterVerdict === false && needsVerdict(hook)
    ? [{ path: "afterVerdict", message: 'This feed needs the verdict, for its "format" or "verdicts". Remove it' }]
    : [];
}

function handlerFaults(hook: HookDefinition, row: EventRow): Finding[] {
  const { type } = hook.handler;
  if (row.refusesHandlers.includes(type)) {
    const usable = HANDLER_TYPES.filter((other) => other !== "callback" && !row.refusesHandlers.includes(other));
    return [{ path: "handler.type", message: `${row.name} does not run ${type} hooks. It runs: ${usable.join(", ")}` }];
  }
  if (hook.device !== undefined && !kindOf(hook).places.includes("device")) {
    return [{ path: "device", message: "Only command, http and mcp_tool hooks run on a device. Remove it" }];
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
  const tolerated = FORMATS[row.dialect].ignoresIdleMatcher ? "matcher" : undefined;
  return FILTER_FIELDS.filter(
    (field) => hook[field]?.length && field !== tolerated && !row.filters.includes(field),
  ).map((field) => ({ path: field, message: `${row.name} cannot be filtered by "${field}". Remove it` }));
}
