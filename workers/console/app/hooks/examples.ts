import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { GUIDES } from "../../../../shared/core/formats/guides.ts";

/** The text of a small payload that the event accepts. */
export function examplePayload(row: EventRow): string {
  return JSON.stringify(GUIDES[row.dialect].examplePayload(row), null, 2);
}

/** The text of a reply that blocks the event, if it can be blocked. */
export function exampleBlock(row: EventRow): string | undefined {
  return row.decisions.includes("block") ? JSON.stringify(GUIDES[row.dialect].exampleBlock(row)) : undefined;
}
