import type { VNode } from "preact";
import type { Attempt, CommandResult, Delivery } from "../../../../shared/protocol/delivery.ts";
import { formatDuration, formatMoment } from "../lib/format.ts";
import { pageUrl } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { Code, Payload } from "../ui/code.tsx";
import { Facts, Page, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Clock, RelativeTime } from "../ui/time.tsx";
import { describeAttempt, POLL_MS, ResendButton, StatusBadge } from "./status.tsx";

const OUTCOMES: Record<Attempt["outcome"], VNode> = {
  succeeded: <Badge tone="good">Succeeded</Badge>,
  skipped: <Badge>Skipped</Badge>,
  failed: <Badge tone="bad">Failed</Badge>,
};

export function DeliveryPage({ id }: { id: string }): VNode {
  const resource = useResource("/v1/deliveries/:id", { param: { id }, pollMs: POLL_MS });
  const { data } = resource;
  return (
    <Page
      title={data ? `${data.event} to ${data.hookName}` : "Delivery"}
      badge={data && <StatusBadge {...data} />}
      parent={{ label: "Deliveries", url: pageUrl("/deliveries") }}
      actions={data && <ResendButton {...data} />}
    >
      <Loaded from={resource}>{(delivery) => <DeliveryDetails delivery={delivery} />}</Loaded>
    </Page>
  );
}

function DeliveryDetails({ delivery }: { delivery: Delivery }): VNode {
  const { attempts, result, sessionId, nextAttemptAt } = delivery;
  const facts = {
    Accepted: formatMoment(delivery.acceptedAt),
    "Next attempt": nextAttemptAt && <RelativeTime at={nextAttemptAt} />,
    Sender: delivery.sender,
    Session: sessionId && <a href={pageUrl("/deliveries", { session: sessionId })}>{sessionId}</a>,
    Trace: <a href={pageUrl(`/activity/${delivery.traceId}`)}>Open</a>,
    "webhook-id": <code>{delivery.id}</code>,
  };

  return (
    <>
      <div class="panel panel-body">
        <Facts facts={facts} />
      </div>
      <div class="columns wide">
        <Panel title="Attempts">
          {attempts.length === 0 && <p class="muted">None yet.</p>}
          <ol class="item-list">{attempts.toReversed().map(attemptItem)}</ol>
          {result && <CommandEnd result={result} />}
        </Panel>
        <Panel title="Event">
          <Payload {...delivery} />
        </Panel>
      </div>
    </>
  );
}

function attemptItem(attempt: Attempt): VNode {
  return (
    <li>
      <p class="row">
        {OUTCOMES[attempt.outcome]}
        <Clock at={attempt.at} />
        <span class="muted">{formatDuration(attempt.durationMs)}</span>
      </p>
      <p>{describeAttempt(attempt)}</p>
      {attempt.response && <Code title="Response" text={attempt.response} />}
    </li>
  );
}

function CommandEnd({ result: { exitCode, message, durationMs, stdout, stderr } }: { result: CommandResult }): VNode {
  return (
    <>
      <Facts facts={{ "Exit code": exitCode, Ended: message, "Ran for": formatDuration(durationMs) }} />
      {stdout && <Code title="Standard output" text={stdout} />}
      {stderr && <Code title="Standard error" text={stderr} />}
    </>
  );
}
