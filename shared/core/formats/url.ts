import { GatewayError } from "../../protocol/errors.ts";
import type { EventRow } from "./dialect.ts";
import { findEvent, unknownEventMessage } from "./events.ts";

/** The event that a URL posts to, if it has the form `/v1/events/{dialect}/{event}`. Throws for an unknown one. */
export function eventInUrl(url: string): EventRow | undefined {
  const [, dialect, name] = /^\w+:\/\/[^/]+\/v1\/events\/([^/?]+)\/([^/?]+)\/?(?:\?|$)/.exec(url) ?? [];
  if (name === undefined) return undefined;

  const row = findEvent(name, dialect);
  if (!row) throw new GatewayError("unknown_event", unknownEventMessage(name, dialect));
  return row;
}
