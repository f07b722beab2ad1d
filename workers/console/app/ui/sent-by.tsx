import type { VNode } from "preact";
import { ellipsize } from "../../../../shared/util/text.ts";
import { visible } from "../lib/json-text.ts";

/** Enough of an id to tell sessions apart, and to type into the filter. */
const SESSION_CHARS = 9;
const KEY_END_CHARS = 6;

/** An event's sender and session, small enough for a row. */
export function SentBy({ sender, sessionId }: { sender: string; sessionId: string }): VNode {
  // Keys' ids start alike, with the time at which they were made.
  const name = sender.startsWith("key/") ? `key …${sender.slice(-KEY_END_CHARS)}` : sender;
  return (
    <p class="sent-by">
      <span class="truncate">{name}</span>
      <code>{visible(ellipsize(sessionId, SESSION_CHARS))}</code>
    </p>
  );
}
