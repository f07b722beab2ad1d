import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { findEvent } from "../../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { GUIDES } from "../../../../shared/core/formats/guides.ts";
import { MODE_NAMES } from "../lib/words.ts";
import { Code } from "../ui/code.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Facts, Panel } from "../ui/layout.tsx";
import { exampleBlock, examplePayload } from "./examples.ts";

const FAILURES: Record<EventRow["failureBlocks"], string> = {
  gate: "Blocks if the hook fails closed",
  asked: "Blocks if the hook fails closed",
  never: "Never blocks",
};

/** What a hook receives and may reply, from the event's row. */
export function Protocol({ initialEvent }: { initialEvent: string }): VNode {
  const [event, setEvent] = useState(initialEvent);
  const row = findEvent(event);
  const picker = (
    <select
      class="input"
      aria-label="Event to describe"
      value={event}
      onChange={(change) => setEvent(change.currentTarget.value)}
    >
      <EventOptions />
    </select>
  );
  return (
    <Panel title="Hook protocol" about={row?.summary.replaceAll("`", "")} actions={picker}>
      {row && <Contract row={row} />}
    </Panel>
  );
}

function Contract({ row }: { row: EventRow }): VNode {
  const block = exampleBlock(row);
  const { nests, chain } = GUIDES[row.dialect];
  const names = (list: readonly string[]): VNode | false => list.length > 0 && <code>{list.join(", ")}</code>;

  return (
    <div class="columns wide">
      <div class="stack">
        <h3>Request</h3>
        <p>
          An HTTP hook gets a <code>POST</code> with the event as JSON, and a command gets the same on standard input.
        </p>
        <Code title="Example, with some of its fields" text={examplePayload(row)} />
        <p>
          With a signing secret, <code>webhook-signature</code> lists <code>v1,</code> and the base64 HMAC-SHA256 of{" "}
          <code>webhook-id</code>, <code>webhook-timestamp</code> and the body, joined by full stops. Accept the request
          if any listed signature matches.
        </p>
      </div>

      <div class="stack">
        <h3>Reply</h3>
        <p>A 2xx with no body is no opinion. Any other status, a timeout or a reply that is not valid is a failure.</p>
        {block && <Code title="To block" text={block} />}
        <Facts
          facts={{
            Modes: row.modes.map((mode) => MODE_NAMES[mode]).join(", "),
            Decisions: row.decisions.join(", ") || "None",
            "A failure": FAILURES[row.failureBlocks],
            "Fields of a reply": names(row.effects.filter((name) => !nests(name))),
            "Inside hookSpecificOutput": names(row.effects.filter(nests)),
          }}
        />
        {row.modes.includes("blocking") && <p>{chain}</p>}
      </div>
    </div>
  );
}
