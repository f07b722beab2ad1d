import type { VNode } from "preact";
import type { Backlog, HookBacklog } from "../../../../shared/protocol/delivery.ts";
import { write } from "../lib/api.ts";
import { counted, formatBytes, formatMinute, formatNumber } from "../lib/format.ts";
import { pageUrl } from "../lib/router.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Panel } from "../ui/layout.tsx";
import { Notes } from "../ui/notice.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";

const GAPS_SHOWN = 3;

const COLUMNS: Column<HookBacklog>[] = [
  {
    title: "Hook",
    kind: "main",
    cell: (hook) => (
      <div class="row">
        <a class="row-link" href={pageUrl("/deliveries", { hook: hook.hookId })}>
          {hook.hookName}
        </a>
        <Hold {...hook} />
      </div>
    ),
  },
  { title: "Pending", kind: "number", labelled: true, cell: ({ pending }) => formatNumber(pending) },
  { title: "Succeeded", kind: "number", labelled: true, cell: ({ succeeded }) => formatNumber(succeeded) },
  {
    title: "Dead",
    kind: "number",
    labelled: true,
    cell: ({ dead }) => (dead > 0 ? <Badge tone="bad">{formatNumber(dead)}</Badge> : 0),
  },
  { title: "Pause", kind: "actions", cell: (hook) => <PauseButton {...hook} /> },
];

export function BacklogPanel({ backlog }: { backlog: Backlog }): VNode {
  const { hooks, pending, pendingBytes, dead } = backlog;
  const gaps = backlog.gaps
    .slice(0, GAPS_SHOWN)
    .map(
      ({ from, to, events }) =>
        `From ${formatMinute(from)} to ${formatMinute(to)}, the feed misses ${counted(events, "refused event")}.`,
    );
  const totals = `${formatNumber(pending)} pending (${formatBytes(pendingBytes)}) and ${formatNumber(dead)} dead`;

  return (
    <>
      <Notes tone="warn" notes={gaps} />
      {hooks.length > 0 && (
        <Panel title="Backlog" actions={<span class="muted">{totals}</span>} flush>
          <Table columns={COLUMNS} rows={hooks} keyOf={({ hookId }) => hookId} />
        </Panel>
      )}
    </>
  );
}

/** Why a hook's deliveries are not going out now. */
function Hold({ paused, backoffUntil }: HookBacklog): VNode | null {
  if (paused)
    return <Badge tone="warn">{paused.reason === "gone" ? "Paused: the receiver answered 410" : "Paused"}</Badge>;
  if (!backoffUntil) return null;
  return (
    <Badge tone="warn">
      Failing, next try <RelativeTime at={backoffUntil} />
    </Badge>
  );
}

function PauseButton({ hookId, hookName, paused }: HookBacklog): VNode {
  const verb = paused ? "Resume" : "Pause";
  const path = paused ? "/v1/hooks/:id/resume" : "/v1/hooks/:id/pause";
  return (
    <Button label={`${verb} ${hookName}`} onClick={() => write("POST", path, { param: { id: hookId } })}>
      {verb}
    </Button>
  );
}
