import type { VNode } from "preact";
import type { HookStatsView } from "../../../../shared/protocol/activity.ts";
import { formatDuration, formatNumber } from "../lib/format.ts";
import { pageUrl } from "../lib/router.ts";
import { HealthBadge } from "../ui/health.tsx";
import { Empty } from "../ui/layout.tsx";
import { type Column, Table } from "../ui/table.tsx";

export function HookStatsTable({ hooks }: { hooks: HookStatsView[] }): VNode {
  const slowestMs = Math.max(1, ...hooks.map(({ p95Ms = 0 }) => p95Ms));
  const width = (ms = 0): { width: string } => ({ width: `${(100 * ms) / slowestMs}%` });

  const columns: Column<HookStatsView>[] = [
    {
      title: "Hook",
      kind: "main",
      cell: ({ hookId, name, health }) => (
        <div class="row">
          <a class="row-link" href={pageUrl("/activity", { hook: hookId })}>
            {name}
          </a>
          <HealthBadge health={health} />
        </div>
      ),
    },
    {
      title: "Time to reply, p50 and p95",
      kind: "extra",
      cell: ({ p50Ms, p95Ms }) =>
        p95Ms !== undefined && (
          <div class="latency">
            <span class="p95" style={width(p95Ms)} />
            <span style={width(p50Ms)} />
          </div>
        ),
    },
    figure("p50", ({ p50Ms }) => formatDuration(p50Ms)),
    figure("p95", ({ p95Ms }) => formatDuration(p95Ms)),
    figure("Runs", ({ count }) => formatNumber(count)),
    figure("Blocks", ({ blocks }) => formatNumber(blocks)),
    figure("Failures", ({ failures }) => formatNumber(failures)),
    figure("Let through", ({ letThrough }) => formatNumber(letThrough)),
  ];

  return (
    <div class="panel">
      {hooks.length > 0 ? (
        <Table columns={columns} rows={hooks} keyOf={({ hookId }) => hookId} />
      ) : (
        <Empty icon="hook" title="No hook ran in this period" about="Choose a longer period, or send a test event." />
      )}
    </div>
  );
}

function figure(title: string, cell: (hook: HookStatsView) => string): Column<HookStatsView> {
  return { title, kind: "number", labelled: true, cell };
}
