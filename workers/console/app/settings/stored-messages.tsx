import type { VNode } from "preact";
import type { StoredMessageSummary } from "../../../../shared/protocol/inbound.ts";
import { write } from "../lib/api.ts";
import { formatMoment } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { changeQuery, pageUrl, useRoute } from "../lib/router.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Payload } from "../ui/code.tsx";
import { ConfirmButton, DetailSheet } from "../ui/dialog.tsx";
import { Empty, Facts, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { Clock } from "../ui/time.tsx";

const COLUMNS: Column<StoredMessageSummary>[] = [
  { title: "Time", cell: ({ at }) => <Clock at={at} /> },
  { title: "Source", cell: ({ source }) => <span class="truncate">{source}</span> },
  {
    title: "Message",
    kind: "main",
    cell: ({ id, excerpt }) => (
      <a class="row-link truncate" href={pageUrl("/settings/inbound", { message: id })}>
        {visible(excerpt || id)}
      </a>
    ),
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
  const empty = (
    <Empty
      icon="inbox"
      title="No stored messages"
      about='A message is kept here when the pre-processor answers "store".'
    />
  );
  return (
    <Panel title="Stored messages" flush>
      <ListTable list={useList("/v1/inbound/messages")} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
      {opened && <MessageSheet id={opened} />}
    </Panel>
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
