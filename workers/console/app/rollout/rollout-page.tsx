import type { VNode } from "preact";
import { EventForm } from "../hooks/test-event.tsx";
import { pageUrl } from "../lib/router.ts";
import { Page, Panel, Tabs } from "../ui/layout.tsx";
import { RangeChoice } from "../ui/range.tsx";
import { ShadowReports } from "./shadow.tsx";
import { Versions } from "./versions.tsx";

const SHADOW = { label: "Shadow", url: pageUrl("/rollout/shadow"), View: ShadowReports };
const VERSIONS = { label: "Versions", url: pageUrl("/rollout/versions"), View: Versions };
const EXPLAIN = { label: "Explain", url: pageUrl("/rollout/explain"), View: Explain };
const TABS = [SHADOW, VERSIONS, EXPLAIN];

export function RolloutPage({ detail }: { detail?: string }): VNode {
  const tab = TABS.find(({ url }) => url === pageUrl(`/rollout/${detail}`)) ?? SHADOW;
  return (
    <Page
      title="Roll-out"
      about="Try a hook before it counts, and undo any change."
      actions={tab === SHADOW && <RangeChoice />}
    >
      <Tabs label="Roll-out" tabs={TABS} current={tab.label} />
      <tab.View />
    </Page>
  );
}

function Explain(): VNode {
  return (
    <Panel title="Explain an event" flush>
      <EventForm purpose="explain" />
    </Panel>
  );
}
