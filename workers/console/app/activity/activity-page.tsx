import type { VNode } from "preact";
import type { TraceFilter } from "../../../../shared/protocol/activity.ts";
import { StarterOffer } from "../hooks/starter-offer.tsx";
import { TestEventButton } from "../hooks/test-event.tsx";
import { pageUrl } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { AgentFilter } from "../ui/agent-filter.tsx";
import { useFilters } from "../ui/filters.tsx";
import { Page, Tabs } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { RangeChoice, useRange } from "../ui/range.tsx";
import { HookStatsTable } from "./hook-stats.tsx";
import { Metrics } from "./metrics.tsx";
import { Timeline } from "./timeline.tsx";
import { TracePage } from "./trace-page.tsx";

const STATS_POLL_MS = 5000;

export function ActivityPage({ detail }: { detail?: string }): VNode {
  return detail && detail !== "hooks" ? (
    <TracePage key={detail} id={detail} />
  ) : (
    <Overview byHook={detail === "hooks"} />
  );
}

function Overview({ byHook }: { byHook: boolean }): VNode {
  const range = useRange();
  const { agent } = useFilters<TraceFilter>(["agent"]).filter;
  const stats = useResource("/v1/stats", { query: { range, agent }, pollMs: STATS_POLL_MS });
  const tabs = [
    { label: "Timeline", url: pageUrl("/activity", { range, agent }) },
    { label: "By hook", url: pageUrl("/activity/hooks", { range, agent }) },
  ];

  return (
    <Page
      title="Activity"
      about="Every event, and what each hook made of it."
      actions={
        <>
          <div>
            <AgentFilter />
          </div>
          <RangeChoice />
          <TestEventButton />
        </>
      }
    >
      {!byHook && stats.error && <ErrorNotice error={stats.error} />}
      <StarterOffer />
      <Metrics stats={stats.data} isStale={stats.isStale} />
      <Tabs label="Activity" tabs={tabs} current={byHook ? "By hook" : "Timeline"} />
      {byHook ? <Loaded from={stats}>{({ hooks }) => <HookStatsTable hooks={hooks} />}</Loaded> : <Timeline />}
    </Page>
  );
}
