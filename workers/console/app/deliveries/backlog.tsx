import type { VNode } from "preact";
import type { BacklogView, HookBacklogView } from "../../../../shared/protocol/delivery.ts";
import { accountOfRetry, holdReason, STATUS_LABELS } from "../../../../shared/protocol/delivery-labels.ts";
import { write } from "../lib/api.ts";
import { counted, formatBytes, formatMinute, formatNumber } from "../lib/format.ts";
import { done, idle, type Outcome } from "../lib/outcome.ts";
import { pageUrl } from "../lib/router.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { HealthBadge } from "../ui/health.tsx";
import { Panel } from "../ui/layout.tsx";
import { Notes } from "../ui/notice.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { outcomeOf } from "./status.tsx";

const GAPS_SHOWN = 3;

const COLUMNS: Column<HookBacklogView>[] = [
  {
    title: "Hook",
    kind: "main",
    cell: (hook) => (
      <div class="row">
        <a class="row-link" href={pageUrl("/deliveries", { hook: hook.hookId })}>
          {hook.hookName}
        </a>
        <HealthBadge health={hook.health} />
        <Remark {...hook} />
      </div>
    ),
  },
  { title: "Pending", kind: "number", labelled: true, cell: ({ pending }) => formatNumber(pending) },
  {
    title: STATUS_LABELS.succeeded.text,
    kind: "number",
    labelled: true,
    cell: ({ succeeded }) => formatNumber(succeeded),
  },
  {
    title: "Dead",
    kind: "number",
    labelled: true,
    cell: ({ dead }) => (dead > 0 ? <Badge tone="bad">{formatNumber(dead)}</Badge> : 0),
  },
  { title: "Actions", kind: "actions", cell: (hook) => <Actions {...hook} /> },
];

export function BacklogPanel({ backlog }: { backlog: BacklogView }): VNode {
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

function Remark({ paused, hold, backoffUntil }: HookBacklogView): VNode | null {
  if (paused) return paused.reason === "gone" ? <span class="muted">The receiver answered 410</span> : null;
  if (hold !== "backoff" || !backoffUntil) return null;
  return (
    <span class="muted">
      Next try <RelativeTime at={backoffUntil} />
    </span>
  );
}

function Actions({ hookId, hookName, paused, isFailing, pending, hold }: HookBacklogView): VNode | null {
  if (hold === "deleted") return null;
  const param = { id: hookId };
  const verb = paused ? "Resume" : "Pause";

  const retry = async (): Promise<Outcome> =>
    outcomeOf(accountOfRetry(await write("POST", "/v1/hooks/:id/retry", { param })));

  async function toggle(): Promise<Outcome> {
    const after = await write("POST", paused ? "/v1/hooks/:id/resume" : "/v1/hooks/:id/pause", { param });
    if (after.paused) return done(`Paused ${hookName}. Its events are kept.`);
    const resumed = `Resumed ${hookName}, with ${formatNumber(after.pending)} pending.`;
    return after.hold ? idle(`${resumed} ${holdReason(after.hold)}`) : done(resumed);
  }

  return (
    <>
      {isFailing && pending > 0 && !paused && (
        <Button forAdmins label={`Retry now ${hookName}`} onClick={retry}>
          Retry now
        </Button>
      )}{" "}
      {/* A hook that a device registered can be paused only by its receiver. */}
      {(paused || hookId.startsWith("hook_")) && (
        <Button forAdmins label={`${verb} ${hookName}`} onClick={toggle}>
          {verb}
        </Button>
      )}
    </>
  );
}
