import type { VNode } from "preact";
import type { TraceFilter } from "../../../../shared/protocol/activity.ts";
import { FLAG_LABELS, VERDICT_LABELS } from "../../../../shared/protocol/labels.ts";
import { hasCode } from "../lib/api.ts";
import { useKept } from "../lib/use-kept.ts";
import type { List } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { Command } from "../ui/code.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Options } from "../ui/fields.tsx";
import { bySessionStart, NoMatches, SelectFilter, TextFilter, textsOf, useFilters } from "../ui/filters.tsx";
import { HookFilter } from "../ui/hook-filter.tsx";
import { Empty } from "../ui/layout.tsx";
import { TraceTable } from "./trace-table.tsx";
import { useLiveTraces } from "./use-live-traces.ts";

const FILTERS = ["text", "sender", "agent", "session", "event", "hook", "verdict", "flag"] as const;

const PAUSED = "The list is paused, and shows no new events until you go live.";

const STATE_TONES = { Live: "good", Retrying: "warn", Paused: "neutral", Stopped: "neutral" };

export function Timeline(): VNode {
  const [isLive, setLive] = useKept("live", true);
  const { filter, isFiltered } = useFilters<TraceFilter>(FILTERS);
  const traces = useLiveTraces(bySessionStart(filter), isLive);
  const state = isLive ? liveState(traces) : "Paused";
  const about = isLive ? undefined : PAUSED;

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
        <TextFilter name="sender" label="Sender" />
        <TextFilter name="session" label="Session id" />
        <SelectFilter name="event" label="Event">
          <EventOptions />
        </SelectFilter>
        <HookFilter name="hook" />
        <SelectFilter name="verdict" label="Verdict">
          <Options labels={textsOf(VERDICT_LABELS)} />
        </SelectFilter>
        <SelectFilter name="flag" label="Outcome">
          <Options labels={textsOf(FLAG_LABELS)} />
        </SelectFilter>
      </div>
      <TraceTable
        list={{ ...traces, showMore: traces.showMore && pauseAndShowMore }}
        empty={isFiltered ? <NoMatches what="events" filters={FILTERS} about={about} /> : <NoEvents about={about} />}
      />
    </section>
  );
}

function liveState({ error, isStale }: List<unknown>): keyof typeof STATE_TONES {
  if (hasCode(error, "invalid")) return "Stopped";
  return error || isStale ? "Retrying" : "Live";
}

function NoEvents({ about }: { about?: string }): VNode {
  return (
    <Empty
      icon="activity"
      title="No events yet"
      about={
        about ??
        "They appear here as they arrive. Press Send test event above, or connect your agents with this command."
      }
    >
      <Command text="hookyard install" />
    </Empty>
  );
}
