import { EVERY_EVENT, eventText, isSeveralEvents } from "../../protocol/feed.ts";
import type { HookDefinition } from "../../protocol/hook.ts";
import { CONVERSATION_EVENTS } from "./agentheya/events.ts";
import { CLAUDE_CODE_EVENTS } from "./claude-code/events.ts";
import type { EventRow } from "./format.ts";

// The tables alone, so that the console and the CLI load none of the code that reads replies.
export const EVENTS: readonly EventRow[] = [...CLAUDE_CODE_EVENTS.values(), ...CONVERSATION_EVENTS.values()];

const BY_NAME = new Map(EVENTS.map(({ name }) => [name, EVENTS.filter((row) => row.name === name)]));

export function findEvent(name: string, dialect?: string): EventRow | undefined {
  return BY_NAME.get(name)?.find((row) => dialect === undefined || row.dialect === dialect);
}

/** The fields that narrow an event, of which each row takes some. */
export const FILTER_FIELDS = ["matcher", "if", "agents", "agentId", "tools", "minSeverity"] as const;

/** A hook or a stored event, whose names have been checked before. */
type OnEvents = Pick<HookDefinition, "event" | (typeof FILTER_FIELDS)[number]> & { dialect?: string | undefined };

/** The events that a hook is on. "*" is every event that its filters can narrow. */
export function rowsOf(hook: OnEvents): EventRow[] {
  const { event, dialect } = hook;
  if (event !== EVERY_EVENT) return [...new Set([event].flat())].map((name) => rowOf({ event: name, dialect }));
  const filters = FILTER_FIELDS.filter((field) => hook[field]?.length);
  return EVENTS.filter(
    (row) => (dialect ?? row.dialect) === row.dialect && filters.every((field) => row.filters.includes(field)),
  );
}

export function isOnEvent(hook: OnEvents, row: EventRow | undefined): boolean {
  return rowsOf(hook).some((own) => own === row);
}

/** Only a feed can be on several events, and it gives the first. */
export function rowOf(hook: OnEvents): EventRow {
  const { event, dialect } = hook;
  const row = isSeveralEvents(event) ? rowsOf(hook)[0] : findEvent(event as string, dialect);
  if (!row) throw new Error(unknownEventMessage(eventText(event), dialect));
  return row;
}

export const INBOUND_ROW = EVENTS.find((row) => row.hasInboundStage) as EventRow;
export const ALERT_ROW = EVENTS.find((row) => row.carriesAlerts) as EventRow;

export function unknownEventMessage(name: string, dialect?: string): string {
  const loosely = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, "");
  const near = EVENTS.find((row) => loosely(row.name) === loosely(name));
  const advice = near ? `Did you mean ${near.name} of the ${near.dialect} dialect?` : "GET /v1/events lists them.";
  return `Unknown ${dialect === undefined ? "" : `${dialect} `}event ${JSON.stringify(name)}. ${advice}`;
}

export function hearsAlerts(hook: OnEvents & { enabled: boolean }): boolean {
  return hook.enabled && isOnEvent(hook, ALERT_ROW);
}
