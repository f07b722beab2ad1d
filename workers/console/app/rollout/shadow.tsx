import type { VNode } from "preact";
import type { ShadowReport } from "../../../../shared/protocol/activity.ts";
import type { Health } from "../../../../shared/protocol/health.ts";
import { TraceTable } from "../activity/trace-table.tsx";
import { write } from "../lib/api.ts";
import { formatDuration, formatNumber, formatShare } from "../lib/format.ts";
import { done, type Outcome } from "../lib/outcome.ts";
import { pageUrl } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { HealthBadge, HealthNotes } from "../ui/health.tsx";
import { Empty, Facts, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { useRange } from "../ui/range.tsx";

const POLL_MS = 10_000;

export function ShadowReports(): VNode {
  const reports = useResource("/v1/shadow", { query: { range: useRange() }, pollMs: POLL_MS });
  const none = (
    <div class="panel">
      <Empty
        icon="shadow"
        title="No hook is in shadow mode"
        about="Set a hook's mode to Shadow, and this page shows what it would have blocked while your agents go on as before."
        actions={<a href={pageUrl("/hooks")}>Go to Hooks</a>}
      />
    </div>
  );

  return (
    <Loaded from={reports}>
      {({ data }) =>
        data.length === 0
          ? none
          : data.map((report) => <Report key={report.hookId} report={report} version={reports.version} />)
      }
    </Loaded>
  );
}

function Report({ report, version }: { report: ShadowReport; version?: number }): VNode {
  const { hookId, name, shadowRuns, wouldBlock, recent, health } = report;
  const facts = {
    "Runs in shadow": formatNumber(shadowRuns),
    "Would have blocked": `${formatNumber(wouldBlock)} (${formatShare(wouldBlock, shadowRuns)})`,
    "Would have asked": formatNumber(report.wouldAsk + report.wouldDefer),
    "Would have rewritten": formatNumber(report.wouldRewrite),
    "Failures in shadow": formatNumber(report.failures),
    p50: formatDuration(report.p50Ms),
    p95: formatDuration(report.p95Ms),
  };

  async function enforce(version: number | undefined): Promise<Outcome> {
    const hook = await write("PATCH", "/v1/hooks/:id", { param: { id: hookId }, json: { mode: "blocking" }, version });
    return done(
      [`${hook.name} is now a blocking hook.`, ...hook.health.problems.map(({ message }) => message)].join(" "),
    );
  }

  const promote = (
    <ConfirmButton
      verb="Enforce"
      subject={name}
      consequence={
        offReason(health)
          ? `It becomes a blocking hook, but blocks nothing until it is switched on. ${offReason(health)}`
          : `It becomes a blocking hook. From the next ${report.event} on, agents wait for it and its blocks count.`
      }
      details={<HealthNotes hookId={hookId} problems={health.problems.filter(({ state }) => state !== "off")} />}
      version={version}
      onConfirm={enforce}
    >
      Enforce
    </ConfirmButton>
  );

  return (
    <Panel
      title={name}
      badge={
        <>
          <Badge>{report.event}</Badge>
          <HealthBadge health={health} />
        </>
      }
      actions={promote}
      flush
    >
      <div class="panel-body stack">
        <Facts facts={facts} />
        <HealthNotes hookId={hookId} problems={health.problems} />
      </div>
      <TraceTable
        list={{ data: recent }}
        reasonOf={hookId}
        empty={<p class="panel-footer muted">It would have blocked nothing.</p>}
      />
      {wouldBlock > 0 && (
        <p class="panel-footer">
          <a href={pageUrl("/activity", { hook: hookId, flag: "would_block" })}>See all that it would have blocked</a>
        </p>
      )}
    </Panel>
  );
}

function offReason({ problems }: Health): string | undefined {
  return problems.find(({ state }) => state === "off")?.message;
}
