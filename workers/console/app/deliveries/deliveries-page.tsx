import type { VNode } from "preact";
import type { DeliveryQuery, DeliverySummary } from "../../../../shared/protocol/delivery.ts";
import { deliveryLabels, STATUS_LABELS } from "../../../../shared/protocol/delivery-labels.ts";
import { pageUrl } from "../lib/router.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { AgentFilter } from "../ui/agent-filter.tsx";
import { Badges } from "../ui/badge.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Options } from "../ui/fields.tsx";
import { bySessionStart, NoMatches, SelectFilter, TextFilter, textsOf, useFilters } from "../ui/filters.tsx";
import { HookFilter } from "../ui/hook-filter.tsx";
import { Empty, Page } from "../ui/layout.tsx";
import { SentBy } from "../ui/sent-by.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { Clock } from "../ui/time.tsx";
import { BacklogPanel } from "./backlog.tsx";
import { DeliveryPage } from "./delivery-page.tsx";
import { RecoverButton } from "./recover.tsx";
import { describeAttempt, POLL_MS, ResendButton } from "./status.tsx";

const FILTERS = ["session", "agent", "status", "hook", "event"] as const;

const COLUMNS: Column<DeliverySummary>[] = [
  {
    title: "Accepted",
    cell: ({ acceptedAt }) => (
      <span class="muted">
        <Clock at={acceptedAt} />
      </span>
    ),
  },
  { title: "Status", cell: (delivery) => <Badges labels={deliveryLabels(delivery)} /> },
  {
    title: "Hook, event and last attempt",
    kind: "main",
    cell: ({ id, hookName, event, lastAttempt }) => (
      <>
        <a class="row-link" href={pageUrl(`/deliveries/${id}`)}>
          {hookName} <span class="muted">{event}</span>
        </a>
        {lastAttempt && lastAttempt.outcome !== "succeeded" && <p class="hint">{describeAttempt(lastAttempt)}</p>}
      </>
    ),
  },
  { title: "From", cell: (delivery) => <SentBy {...delivery} /> },
  { title: "Attempts", kind: "number", labelled: true, cell: ({ attemptCount }) => attemptCount },
  {
    title: "Resend",
    kind: "actions",
    cell: (delivery) => delivery.status === "dead" && <ResendButton {...delivery} />,
  },
];

export function DeliveriesPage({ detail }: { detail?: string }): VNode {
  return detail ? <DeliveryPage key={detail} id={detail} /> : <Overview />;
}

function Overview(): VNode {
  const { filter, isFiltered } = useFilters<DeliveryQuery>(FILTERS);
  const list = useList("/v1/deliveries", { query: bySessionStart(filter), pollMs: POLL_MS });
  const { data: backlog } = useResource("/v1/backlog", { pollMs: POLL_MS });

  const empty = isFiltered ? (
    <NoMatches what="deliveries" filters={FILTERS} />
  ) : (
    <Empty
      icon="send"
      title="No deliveries yet"
      about="A non-blocking hook gets each of its events as a delivery, which is stored first and retried until it arrives."
      actions={
        backlog?.hooks.length === 0 && <a href={pageUrl("/hooks", { add: "SessionEnd" })}>Add a non-blocking hook</a>
      }
    />
  );

  return (
    <Page
      title="Deliveries"
      about="Events on their way to non-blocking hooks."
      actions={<RecoverButton hooks={backlog?.hooks ?? []} />}
    >
      {backlog && <BacklogPanel backlog={backlog} />}
      <section class="panel" aria-label="Deliveries">
        <div class="filters">
          <TextFilter name="session" label="Session id" />
          <SelectFilter name="status" label="Status">
            <Options labels={textsOf(STATUS_LABELS)} />
          </SelectFilter>
          <HookFilter name="hook" />
          <AgentFilter />
          <SelectFilter name="event" label="Event">
            <EventOptions />
          </SelectFilter>
        </div>
        <ListTable list={list} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
      </section>
    </Page>
  );
}
