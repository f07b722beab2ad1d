import type { VNode } from "preact";
import type { Attempt, CommandResult, Delivery } from "../../../../shared/protocol/delivery.ts";
import { ATTEMPT_LABELS, deliveryLabels, holdReason } from "../../../../shared/protocol/delivery-labels.ts";
import { formatDuration, formatMoment } from "../lib/format.ts";
import { pageUrl, wayBack } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { Code, Payload } from "../ui/code.tsx";
import { Facts, Page, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notice } from "../ui/notice.tsx";
import { Clock, RelativeTime } from "../ui/time.tsx";
import { describeAttempt, POLL_MS, ResendButton } from "./status.tsx";

export function DeliveryPage({ id }: { id: string }): VNode {
  const resource = useResource("/v1/deliveries/:id", { param: { id }, pollMs: POLL_MS });
  const { data } = resource;
  return (
    <Page
      title={data ? `${data.event} to ${data.hookName}` : "Delivery"}
      badge={data && <Badges labels={deliveryLabels(data)} />}
      parent={{ label: "Deliveries", url: wayBack("/deliveries") }}
      actions={data && <ResendButton {...data} />}
    >
      <Loaded from={resource}>{(delivery) => <DeliveryDetails delivery={delivery} />}</Loaded>
    </Page>
  );
}

function DeliveryDetails({ delivery }: { delivery: Delivery }): VNode {
  const { attempts, result, sessionId, nextAttemptAt, hold } = delivery;
  const facts = {
    Accepted: formatMoment(delivery.acceptedAt),
    "Next attempt": !hold && nextAttemptAt && <RelativeTime at={nextAttemptAt} />,
    Agent: delivery.agent,
    Sender: delivery.sender,
    Session: sessionId && <a href={pageUrl("/deliveries", { session: sessionId })}>{sessionId}</a>,
    Trace: <a href={pageUrl(`/activity/${delivery.traceId}`)}>Open</a>,
    "webhook-id": <code>{delivery.id}</code>,
  };

  return (
    <>
      {hold && <Notice tone="warn">{holdReason(hold)}</Notice>}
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
        <Badges labels={[ATTEMPT_LABELS[attempt.outcome]]} />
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
