import type { VNode } from "preact";
import { traceLabels, VERDICT_LABELS } from "../../../../shared/protocol/labels.ts";
import type { Trace } from "../../../../shared/protocol/trace.ts";
import { TestEventButton } from "../hooks/test-event.tsx";
import { formatDuration, formatMoment } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { pageUrl, wayBack } from "../lib/router.ts";
import { useResource } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { CopyButton } from "../ui/button.tsx";
import { Code, Diff, Payload } from "../ui/code.tsx";
import { Empty, Facts, Page, Panel } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notes, Notice } from "../ui/notice.tsx";
import { ExceptionButton } from "./exception.tsx";
import { Waterfall } from "./waterfall.tsx";

/** A trace is stored after its answer, and a shadow hook's run may join it later still. */
const POLL_MS = 3000;

export function TracePage({ id }: { id: string }): VNode {
  const resource = useResource("/v1/traces/:id", { param: { id }, pollMs: POLL_MS });
  const { data: trace } = resource;
  const canReplay = trace?.payload !== undefined && !trace.payloadTruncated;

  return (
    <Page
      title={trace?.event ?? "Trace"}
      badge={trace && <Badges labels={traceLabels(trace)} />}
      about={trace && <code>{visible(`${trace.target ?? ""} ${trace.excerpt ?? ""}`)}</code>}
      parent={{ label: "Activity", url: wayBack("/activity") }}
      actions={
        <>
          <code class="muted">{id}</code>
          <CopyButton text={id} what="the trace id" />
          {trace && <ExceptionButton trace={trace} />}
          {canReplay && (
            <TestEventButton label="Send again" event={trace.event} payload={trace.payload} sender={trace.sender} />
          )}
        </>
      }
    >
      <Loaded from={resource}>{(loaded) => <TraceDetails trace={loaded} />}</Loaded>
    </Page>
  );
}

function TraceDetails({ trace }: { trace: Trace }): VNode {
  const { payload, rewrittenPayload, sessionId, configVersion } = trace;
  const facts = {
    Received: formatMoment(trace.at),
    "Answered in": formatDuration(trace.durationMs),
    Agent: trace.agent,
    "Sent as": trace.nativeEvent,
    Sender: trace.sender,
    "Judged by": trace.judgedBy === "device" ? "The sender's device" : "The gateway",
    Session: sessionId && <a href={pageUrl("/activity", { session: sessionId })}>{sessionId}</a>,
    Configuration: <a href={pageUrl("/rollout/versions", { version: configVersion })}>Version {configVersion}</a>,
  };

  return (
    <>
      {trace.reason && <Notice tone={VERDICT_LABELS[trace.verdict].tone}>{visible(trace.reason)}</Notice>}
      <Notes notes={trace.notes} />
      <div class="panel panel-body">
        <Facts facts={facts} />
      </div>

      <Panel title="Hooks" about="Stages run from top to bottom, and the hooks of one stage run together." flush>
        {trace.hooks.length > 0 ? (
          <Waterfall trace={trace} />
        ) : (
          <Empty
            icon="hook"
            title={`No hook was set on ${trace.event}`}
            about={<a href={pageUrl("/hooks", { add: trace.event })}>Add one</a>}
          />
        )}
      </Panel>

      {payload !== undefined && rewrittenPayload !== undefined && (
        <Panel title="Rewrite">
          <Diff
            title={`From the event as it came to the event as the hooks left it${trace.payloadTruncated ? ", as far as they were kept" : ""}`}
            before={payload}
            after={rewrittenPayload}
          />
        </Panel>
      )}

      <div class="columns wide">
        <Panel title="Event">
          <Payload {...trace} />
          {trace.nativePayload && <Code title="As the agent sent it" text={trace.nativePayload} />}
        </Panel>
        <Panel title="Answer">
          {trace.answer ? (
            <Code title="What the agent received" text={trace.answer} />
          ) : (
            <p class="muted">{whyNoAnswer(trace)}</p>
          )}
        </Panel>
      </div>
    </>
  );
}

function whyNoAnswer({ verdict, answer, payload }: Trace): string {
  const wasEmpty = answer === "" || (verdict === "none" && payload !== undefined);
  return wasEmpty ? "An empty body: the agent goes on as it would without hooks." : "The answer was not kept.";
}
