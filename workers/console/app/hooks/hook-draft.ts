import { EVENTS, findEvent, rowOf } from "../../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { EVERY_EVENT } from "../../../../shared/protocol/feed.ts";
import type { HookDefinition, Mode, OnFailure } from "../../../../shared/protocol/hook.ts";
import type { HookInput } from "../../../../shared/protocol/hook-input.ts";
import { type Merge, mergeAs } from "../lib/merge.ts";
import { patchBetween } from "../lib/patch.ts";
import { listOf, numberOf, textOf } from "../lib/typed.ts";
import { type FeedDraft, feedDraftOf, feedFieldsOf } from "./feed-draft.ts";
import { type HandlerDraft, handlerDraftOf, handlerOf } from "./handler-draft.ts";

export const NO_RETRIES = "none";

export interface HookDraft {
  name: string;
  /** For a feed on several events, the first. */
  row: EventRow;
  otherEvents: string;
  isOnEveryEvent: boolean;
  feed: FeedDraft;
  handler: HandlerDraft;
  /** Empty on an event whose author has to choose. */
  mode: Mode | "";
  timeoutMs: string;
  onFailure: OnFailure | "";
  matcher: string;
  if: string;
  tools: string[];
  /** Empty for all of them. */
  agents: NonNullable<HookDefinition["agents"]>;
  minSeverity: NonNullable<HookDefinition["minSeverity"]> | "";
  agentId: string;
  project: string;
  stage: string;
  device: string;
  statusMessage: string;
  once: boolean;
  retryScheduleMs: string;
  ordered: boolean;
  afterVerdict: boolean;
}

export function hookDraftOf(hook: Partial<HookDefinition>, row: EventRow): HookDraft {
  return {
    name: hook.name ?? "",
    row,
    otherEvents: Array.isArray(hook.event) ? hook.event.slice(1).join(", ") : "",
    isOnEveryEvent: hook.event === EVERY_EVENT,
    feed: feedDraftOf(hook),
    handler: handlerDraftOf(hook.handler),
    mode: hook.mode ?? row.defaultMode ?? "",
    timeoutMs: hook.timeoutMs?.toString() ?? "",
    onFailure: hook.onFailure ?? "",
    matcher: hook.matcher ?? "",
    if: hook.if ?? "",
    tools: hook.tools ?? [],
    agents: hook.agents ?? [],
    minSeverity: hook.minSeverity ?? "",
    agentId: hook.agentId ?? "",
    project: hook.project ?? "",
    stage: hook.stage?.toString() ?? "",
    device: hook.device ?? "",
    statusMessage: hook.statusMessage ?? "",
    once: hook.once ?? false,
    retryScheduleMs: hook.retryScheduleMs?.length === 0 ? NO_RETRIES : (hook.retryScheduleMs?.join(", ") ?? ""),
    ordered: hook.ordered ?? false,
    afterVerdict: hook.afterVerdict ?? false,
  };
}

/** Moves a draft to another event, and resets what that event would refuse or read differently. */
export function onEvent(draft: HookDraft, event: string): HookDraft {
  if (event === EVERY_EVENT) {
    const handler = { ...draft.handler, type: "http" as const };
    return { ...onEvent(draft, (EVENTS[0] as EventRow).name), isOnEveryEvent: true, mode: "non-blocking", handler };
  }
  const row = findEvent(event) ?? draft.row;
  const keepsMode = draft.mode !== "" && draft.mode !== draft.row.defaultMode && row.modes.includes(draft.mode);
  return {
    ...draft,
    ...(row.dialect !== draft.row.dialect && { timeoutMs: "", onFailure: "" }),
    row,
    isOnEveryEvent: false,
    mode: keepsMode ? draft.mode : (row.defaultMode ?? ""),
    handler: row.refusesHandlers.includes(draft.handler.type) ? { ...draft.handler, type: "http" } : draft.handler,
  };
}

/** Nobody could correct a fault in a field that is out of sight, so such a field stays as the form opened with it. */
export function withoutHiddenEdits(opened: HookDraft, edited: HookDraft): HookDraft {
  const { retryScheduleMs, ordered, afterVerdict } = opened;
  return edited.mode === "non-blocking" ? edited : { ...edited, retryScheduleMs, ordered, afterVerdict };
}

export const mergeHookDrafts: Merge<HookDraft> = (base, mine, theirs) => {
  const draftOf = (hook: HookInput): HookDraft => {
    const draft = hookDraftOf(hook, rowOf(hook));
    return draft.isOnEveryEvent ? draft : onEvent(draft, draft.row.name);
  };
  return mergeAs(definitionOf, draftOf)(base, withoutHiddenEdits(base, mine), theirs);
};

export function isFeed({ mode, handler }: HookDraft): boolean {
  return mode === "non-blocking" && handler.type === "http";
}

function eventOf(draft: HookDraft): HookInput["event"] {
  if (draft.isOnEveryEvent) return EVERY_EVENT;
  const others = isFeed(draft) ? listOf(draft.otherEvents) : undefined;
  return others ? [draft.row.name, ...others] : draft.row.name;
}

export function canRunOnDevice({ type }: HandlerDraft): boolean {
  return type === "command" || type === "http";
}

/** Leaves out what the event, mode or handler would refuse. How a hook is delivered stays through any mode. */
export function definitionOf(draft: HookDraft): HookInput {
  const { row, handler } = draft;
  const isDelivered = draft.mode === "non-blocking";
  const filter = <T>(name: EventRow["filters"][number], value: T): T | undefined =>
    row.filters.includes(name) ? value : undefined;

  return {
    name: draft.name.trim(),
    event: eventOf(draft),
    handler: handlerOf(isDelivered ? handler : { ...handler, async: false, asyncRewake: false }, "handler"),
    mode: draft.mode || undefined,
    timeoutMs: numberOf(draft.timeoutMs, "timeoutMs"),
    onFailure: draft.onFailure || undefined,
    matcher: filter("matcher", textOf(draft.matcher)),
    if: filter("if", textOf(draft.if)),
    tools: filter("tools", draft.tools.length > 0 ? draft.tools : undefined),
    agents: filter("agents", draft.agents.length > 0 ? draft.agents : undefined),
    minSeverity: filter("minSeverity", draft.minSeverity || undefined),
    agentId: filter("agentId", textOf(draft.agentId)),
    project: textOf(draft.project),
    stage: numberOf(draft.stage, "stage"),
    device: canRunOnDevice(handler) ? textOf(draft.device) : undefined,
    statusMessage: textOf(draft.statusMessage),
    once: draft.once || undefined,
    retryScheduleMs: scheduleOf(draft.retryScheduleMs),
    ordered: draft.ordered || undefined,
    afterVerdict: draft.afterVerdict || undefined,
    ...(isFeed(draft) && feedFieldsOf(draft.feed)),
  };
}

function scheduleOf(typed: string): number[] | undefined {
  if (typed.trim().toLowerCase() === NO_RETRIES) return [];
  return listOf(typed, /[\s,]/)?.flatMap((wait) => numberOf(wait, "retryScheduleMs") ?? []);
}

/** Only what was changed in the form, so that defaults stay defaults and masked secrets stay as they are stored. */
export function hookPatch(opened: HookDraft, edited: HookDraft): Record<string, unknown> {
  const [before, after] = [definitionOf(opened), definitionOf(edited)];
  const patch = patchBetween(before, after);

  // Where a stored value may differ from what the form opened with, what the form shows now is what the user meant.
  const restate = (...fields: (keyof HookDefinition)[]): void => {
    for (const field of fields) patch[field] = after[field] ?? null;
  };
  // Each of these brings other defaults, and the event before may have had a matcher that it ignored.
  if (patch.event) restate("mode", "dialect", "matcher");
  if (edited.row.dialect !== opened.row.dialect) restate("timeoutMs", "onFailure");
  if (patch.handler && (opened.handler.async || opened.handler.asyncRewake)) restate("mode");

  // The API merges neither a handler of another type nor a tool's input.
  if (after.handler.type !== before.handler.type) patch.handler = after.handler;
  else if (patch.handler && after.handler.type === "mcp_tool") {
    patch.handler = { ...patch.handler, input: after.handler.input ?? null };
  }
  return patch;
}
