import type { VNode } from "preact";
import type { ListedTrace } from "../../../../shared/protocol/activity.ts";
import { runLabel, runReason, traceLabels } from "../../../../shared/protocol/labels.ts";
import { formatDuration } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { pageUrl } from "../lib/router.ts";
import type { List } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { SentBy } from "../ui/sent-by.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { Clock } from "../ui/time.tsx";

const EVENT_COLUMNS: Column<ListedTrace>[] = [
  {
    title: "Time",
    cell: ({ at }) => (
      <span class="muted">
        <Clock at={at} />
      </span>
    ),
  },
  {
    title: "Verdict",
    cell: (trace) => <Badges labels={traceLabels(trace)} />,
  },
  {
    title: "Event",
    kind: "main",
    cell: ({ id, event, target, excerpt }) => (
      <div class="summary">
        <a class="row-link" href={pageUrl(`/activity/${id}`)}>
          {event}
        </a>
        <code class="truncate">
          <span class="muted">{visible(target ?? "")}</span> {visible(excerpt ?? "")}
        </code>
      </div>
    ),
  },
];

const RUN_COLUMNS: Column<ListedTrace>[] = [
  { title: "From", cell: (trace) => <SentBy {...trace} /> },
  { title: "Hooks", kind: "extra", cell: (trace) => <Runs {...trace} /> },
  { title: "Took", kind: "number", cell: ({ durationMs }) => <span class="muted">{formatDuration(durationMs)}</span> },
];

interface TraceTableProps {
  list: List<ListedTrace>;
  empty: VNode;
  /** Shows this hook's reason, in place of the hooks that ran and the time taken. */
  reasonOf?: string;
}

export function TraceTable({ list, empty, reasonOf }: TraceTableProps): VNode {
  const reason: Column<ListedTrace> = {
    title: "Why",
    cell: ({ ran }) => (
      <span class="muted wrap long">{visible(runReason(ran.find(({ hookId }) => hookId === reasonOf) ?? {}))}</span>
    ),
  };
  const columns = [...EVENT_COLUMNS, ...(reasonOf ? [reason] : RUN_COLUMNS)];
  return <ListTable list={list} empty={empty} columns={columns} keyOf={({ id }) => id} />;
}

/** Names the hook that mattered most, and counts the others. */
function Runs({ ran, verdict }: ListedTrace): VNode {
  const chief =
    ran.find(({ mode, decision, blocked }) => mode === "blocking" && (decision === "block" || blocked)) ??
    ran.find((run) => runLabel(run, verdict).tone !== "neutral") ??
    ran[0];
  if (!chief) return <p class="runs">None ran</p>;

  const { text, tone } = runLabel(chief, verdict);
  return (
    <p class="runs">
      <span class="dot" data-tone={tone} role="img" aria-label={text} />
      <span class="wrap">{chief.name}</span>
      {ran.length > 1 && `+${ran.length - 1}`}
    </p>
  );
}
