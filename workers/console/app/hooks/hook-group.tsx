import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { EVENTS } from "../../../../shared/core/formats/events.ts";
import type { LastSeen } from "../../../../shared/protocol/activity.ts";
import { isSeveralEvents } from "../../../../shared/protocol/feed.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { write } from "../lib/api.ts";
import { useOptimistic } from "../lib/use-optimistic.ts";
import { toastError } from "../ui/toast.tsx";
import { HookCard } from "./hook-card.tsx";
import { useReorder } from "./use-reorder.ts";

export interface Group {
  name: string;
  summary: string;
  has(hook: HookView): boolean;
}

export const GROUPS: Group[] = [
  ...EVENTS.map(({ name, summary }): Group => ({ name, summary, has: ({ event }) => event === name })),
  {
    name: "Several events",
    summary: "Feeds on a list of events, or on all",
    has: ({ event }) => isSeveralEvents(event),
  },
];

interface HookGroupProps {
  group: Group;
  all: HookView[];
  version?: number;
  lastRuns: Map<string, LastSeen>;
}

/** The hooks of one event. Order means nothing between events, so a card moves only within its group. */
export function HookGroup({ group, all, version, lastRuns }: HookGroupProps): VNode {
  const hooks = new Map(all.filter(group.has).map((hook) => [hook.id, hook]));
  const [ids, saveOrder] = useOptimistic([...hooks.keys()], all);
  const [announcement, announce] = useState("");

  const { list, order, draggedId, startDrag, moveByKey } = useReorder(ids, (next, movedId) => {
    announce(`${hooks.get(movedId)?.name} is now ${next.indexOf(movedId) + 1} of ${next.length}.`);
    saveOrder(next, write("POST", "/v1/hooks/reorder", { json: { ids: next }, version })).catch(toastError);
  });

  return (
    <section class="hook-group" aria-label={group.name}>
      <header>
        <h2>{group.name}</h2>
        <p class="muted">{group.summary.replaceAll("`", "")}</p>
      </header>
      <ol ref={list}>
        {order
          .flatMap((id) => hooks.get(id) ?? [])
          .map((hook) => (
            <HookCard
              key={hook.id}
              hook={hook}
              version={version}
              lastRun={lastRuns.get(hook.id)}
              isDragged={hook.id === draggedId}
              onGrab={(event) => startDrag(hook.id, event)}
              onArrowKey={(event) => moveByKey(hook.id, event)}
            />
          ))}
      </ol>
      <p class="visually-hidden" aria-live="polite">
        {announcement}
      </p>
    </section>
  );
}
