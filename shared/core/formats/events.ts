import { CONVERSATION_EVENTS } from "./agentheya/events.ts";
import { CLAUDE_CODE_EVENTS } from "./claude-code/events.ts";
import type { EventRow } from "./format.ts";

// The tables alone, so that the console and the CLI load none of the code that reads replies.
export const EVENTS: readonly EventRow[] = [...CLAUDE_CODE_EVENTS.values(), ...CONVERSATION_EVENTS.values()];

const BY_NAME = new Map(EVENTS.map(({ name }) => [name, EVENTS.filter((row) => row.name === name)]));

export function findEvent(name: string, dialect?: string): EventRow | undefined {
  return BY_NAME.get(name)?.find((row) => dialect === undefined || row.dialect === dialect);
}

/** For a hook or a stored event, whose name has been checked before. */
export function rowOf({ event, dialect }: { event: string; dialect?: string | undefined }): EventRow {
  const row = findEvent(event, dialect);
  if (!row) throw new Error(unknownEventMessage(event, dialect));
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
