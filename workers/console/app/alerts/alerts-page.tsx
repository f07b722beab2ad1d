import type { VNode } from "preact";
import { hearsAlerts } from "../../../../shared/core/formats/events.ts";
import type { OpenAlert } from "../../../../shared/protocol/alert.ts";
import { SEVERITY_LABELS } from "../../../../shared/protocol/alert-labels.ts";
import { pageUrl } from "../lib/router.ts";
import { useList } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { Empty, Page, Panel } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { AlertRules } from "./alert-rules.tsx";

const POLL_MS = 5000;

const COLUMNS: Column<OpenAlert>[] = [
  { title: "Severity", cell: ({ severity }) => <Badges labels={[SEVERITY_LABELS[severity]]} /> },
  {
    title: "Alert",
    kind: "main",
    cell: (alert) => (
      <>
        <a class="row-link" href={linkOf(alert)}>
          {alert.device ?? alert.hookName}
        </a>
        <p class="hint">{alert.message}</p>
      </>
    ),
  },
  { title: "Since", cell: ({ since }) => <RelativeTime at={since} /> },
];

export function AlertsPage(): VNode {
  const alerts = useList("/v1/alerts", { pollMs: POLL_MS });
  const { data: hooks } = useList("/v1/hooks", { all: true });
  const none = (
    <Empty
      icon="check"
      title="No alert is open"
      about="A rule raises one, and so does a machine that is paused, failing or behind."
    />
  );

  return (
    <Page title="Alerts" about="Your on_alert hooks hear when trouble starts, and when it ends.">
      {hooks?.some(hearsAlerts) === false && (
        <Notice tone="warn">
          <p>
            Nobody is told of an alert until there is a{" "}
            <a href={pageUrl("/hooks", { add: "on_alert" })}>hook on on_alert</a>.
          </p>
        </Notice>
      )}
      <Panel title="Open alerts" flush>
        <ListTable list={alerts} columns={COLUMNS} keyOf={({ id }) => id} empty={none} />
      </Panel>
      <AlertRules hooks={hooks ?? []} />
    </Page>
  );
}

function linkOf({ alert, device, hookId: hook }: OpenAlert): string {
  if (device) return pageUrl(`/devices/${device}`);
  return pageUrl("/activity", alert === "hook_blocks" ? { hook, verdict: "block" } : { hook, flag: "failed" });
}
