import type { VNode } from "preact";
import type { StoredMessageSummary } from "../../../../shared/protocol/inbound.ts";
import { write } from "../lib/api.ts";
import { formatMoment } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { changeQuery, pageUrl, useRoute } from "../lib/router.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Payload } from "../ui/code.tsx";
import { ConfirmButton, DetailSheet } from "../ui/dialog.tsx";
import { NoMatches, TextFilter, useFilters } from "../ui/filters.tsx";
import { Empty, Facts, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { Clock } from "../ui/time.tsx";

const FILTERS = ["text"] as const;
const POLL_MS = 5000;

const COLUMNS: Column<StoredMessageSummary>[] = [
  { title: "Time", cell: ({ at }) => <Clock at={at} /> },
  { title: "Source", cell: ({ source }) => <span class="truncate">{source}</span> },
  {
    title: "Message",
    kind: "main",
    cell: (message) => <MessageLink {...message} />,
  },
  {
    title: "Delete",
    kind: "actions",
    cell: ({ id }) => (
      <ConfirmButton
        look="quiet"
        icon="trash"
        verb="Delete"
        subject="this message"
        consequence="This cannot be undone."
        onConfirm={() => write("DELETE", "/v1/inbound/messages/:id", { param: { id } })}
      />
    ),
  },
];

export function StoredMessages(): VNode {
  const opened = useRoute().query.message;
  const { filter, isFiltered } = useFilters<{ text?: string }>(FILTERS);
  const list = useList("/v1/inbound/messages", { query: filter, pollMs: POLL_MS });
  const empty = isFiltered ? (
    <NoMatches what="messages" filters={FILTERS} />
  ) : (
    <Empty
      icon="inbox"
      title="No stored messages"
      about='A message is kept here when the pre-processor answers "store".'
    />
  );
  return (
    <Panel title="Stored messages" flush>
      <div class="filters">
        <TextFilter name="text" label="Search messages" />
      </div>
      <ListTable list={list} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
      {opened && <MessageSheet id={opened} />}
    </Panel>
  );
}

function MessageLink({ id, excerpt }: StoredMessageSummary): VNode {
  return (
    <a class="row-link truncate" href={pageUrl("/settings/inbound", { ...useRoute().query, message: id })}>
      {visible(excerpt || id)}
    </a>
  );
}

function MessageSheet({ id }: { id: string }): VNode {
  return (
    <DetailSheet title="Stored message" onClose={() => changeQuery({ message: undefined })}>
      <Loaded from={useResource("/v1/inbound/messages/:id", { param: { id } })}>
        {(message) => (
          <>
            <Facts
              facts={{
                Received: formatMoment(message.at),
                Source: message.source,
                "Stored because": message.reason,
                Trace: <a href={pageUrl(`/activity/${message.traceId}`)}>Open</a>,
              }}
            />
            <Payload {...message} />
          </>
        )}
      </Loaded>
    </DetailSheet>
  );
}
