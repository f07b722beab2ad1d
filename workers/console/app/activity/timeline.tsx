import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TraceFilter, TraceFlag } from "../../../../shared/protocol/activity.ts";
import { Button } from "../ui/button.tsx";
import { Command } from "../ui/code.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Options } from "../ui/fields.tsx";
import { NoMatches, SelectFilter, TextFilter, useFilters } from "../ui/filters.tsx";
import { HookFilter } from "../ui/hook-filter.tsx";
import { Empty } from "../ui/layout.tsx";
import { TraceTable } from "./trace-table.tsx";
import { useLiveTraces } from "./use-live-traces.ts";
import { VERDICTS } from "./verdicts.tsx";

const FILTERS = ["text", "session", "event", "hook", "verdict", "flag"] as const;

const VERDICT_NAMES = Object.fromEntries(Object.entries(VERDICTS).map(([verdict, { label }]) => [verdict, label]));

const FLAG_NAMES: Record<TraceFlag, string> = {
  failed: "A hook failed",
  let_through: "Failed, let through",
  would_block: "Shadow would block",
  would_ask: "Shadow would ask",
  would_defer: "Shadow would defer",
  would_rewrite: "Shadow would rewrite",
};

const STATE_TONES = { Live: "good", Retrying: "warn", Paused: "neutral" };

export function Timeline(): VNode {
  const [isLive, setLive] = useState(true);
  const { filter, isFiltered } = useFilters<TraceFilter>(FILTERS);
  const traces = useLiveTraces(filter, isLive);
  const state = !isLive ? "Paused" : traces.error ? "Retrying" : "Live";

  // New rows would push away the older ones that the user is about to read.
  function pauseAndShowMore(): unknown {
    setLive(false);
    return traces.showMore?.();
  }

  return (
    <section class="panel" aria-label="Timeline">
      <div class="filters">
        <Button label={`${state}: ${isLive ? "pause" : "go live"}`} onClick={() => setLive(!isLive)}>
          <span class="dot" data-tone={STATE_TONES[state]} />
          {state}
        </Button>
        <TextFilter name="text" label="Search text" />
        <TextFilter name="session" label="Session id" />
        <SelectFilter name="event" label="Event">
          <EventOptions />
        </SelectFilter>
        <HookFilter name="hook" />
        <SelectFilter name="verdict" label="Verdict">
          <Options labels={VERDICT_NAMES} />
        </SelectFilter>
        <SelectFilter name="flag" label="Outcome">
          <Options labels={FLAG_NAMES} />
        </SelectFilter>
      </div>
      <TraceTable
        list={{ ...traces, showMore: traces.showMore && pauseAndShowMore }}
        empty={isFiltered ? <NoMatches what="events" filters={FILTERS} /> : <NoEvents />}
      />
    </section>
  );
}

function NoEvents(): VNode {
  return (
    <Empty
      icon="activity"
      title="No events yet"
      about="They appear here as they arrive. Press Send test event above, or connect Claude Code with this command."
    >
      <Command text="hookyard install claude-code" />
    </Empty>
  );
}
