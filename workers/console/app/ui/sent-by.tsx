import type { VNode } from "preact";
import { AGENT_TITLES } from "../../../../shared/protocol/agent-names.ts";
import type { TraceSummary } from "../../../../shared/protocol/trace.ts";
import { ellipsize } from "../../../../shared/util/text.ts";
import { visible } from "../lib/json-text.ts";

/** Enough of an id to tell sessions apart, and to type into the filter. */
const SESSION_CHARS = 9;
const KEY_END_CHARS = 6;

/** An event's sender, agent and session, small enough for a row. */
export function SentBy({ sender, agent, sessionId }: Pick<TraceSummary, "sender" | "agent" | "sessionId">): VNode {
  // Keys' ids start alike, with the time at which they were made.
  const name = sender.startsWith("key/") ? `key …${sender.slice(-KEY_END_CHARS)}` : sender;
  return (
    <p class="sent-by">
      <span class="truncate">
        {AGENT_TITLES[agent]}, {name}
      </span>
      <code>{visible(ellipsize(sessionId, SESSION_CHARS))}</code>
    </p>
  );
}
