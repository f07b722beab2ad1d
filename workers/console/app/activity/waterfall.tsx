import type { VNode } from "preact";
import { runLabel, runReason } from "../../../../shared/protocol/labels.ts";
import type { Trace, TraceVerdict } from "../../../../shared/protocol/trace.ts";
import { formatDuration, formatNumber } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { pageUrl } from "../lib/router.ts";
import { describeOrigin, HANDLER_NAMES, MODE_NAMES, spaced, stageName } from "../lib/words.ts";
import { Badge } from "../ui/badge.tsx";
import { Code } from "../ui/code.tsx";
import { Facts } from "../ui/layout.tsx";

type Run = Trace["hooks"][number];

export function Waterfall({ trace }: { trace: Trace }): VNode {
  const spanMs = Math.max(1, trace.durationMs, ...trace.hooks.map((run) => (run.startMs ?? 0) + (run.durationMs ?? 0)));
  return (
    <div class="waterfall">
      {groupsOf(trace.hooks).map(([title, runs]) => (
        <div key={title}>
          <h3>{title}</h3>
          {runs.map((run) => (
            <RunRow key={run.hookId} run={run} verdict={trace.verdict} spanMs={spanMs} />
          ))}
        </div>
      ))}
    </div>
  );
}

function groupsOf(runs: Run[]): [title: string, runs: Run[]][] {
  const ran = runs.filter(({ outcome }) => outcome !== "skipped");
  const blocking = ran.filter(({ mode }) => mode === "blocking");
  const stages = [...new Set(blocking.map(({ stage = 0 }) => stage))].sort((a, b) => a - b);

  const groups = new Map([
    ...stages.map((place, index) => [stageName(index), blocking.filter(({ stage = 0 }) => stage === place)] as const),
    ["In shadow, with no effect on the answer", ran.filter(({ mode }) => mode === "shadow")],
    ["Delivered in the background", ran.filter(({ mode }) => mode === "non-blocking")],
    ["Passed over", runs.filter(({ outcome }) => outcome === "skipped")],
  ]);
  return [...groups].filter(([, members]) => members.length > 0);
}

function RunRow({ run, verdict, spanMs }: { run: Run; verdict: TraceVerdict; spanMs: number }): VNode {
  const { text, tone } = runLabel(run, verdict);
  const { startMs = 0, durationMs } = run;
  const isTimed = durationMs !== undefined && run.outcome !== "skipped";
  const message = visible(runReason(run));
  const share = (ms: number): string => `${(100 * ms) / spanMs}%`;

  return (
    <details>
      <summary>
        <span class="strong wrap">{run.name}</span>
        {isTimed ? (
          <div class="track" data-tone={tone}>
            <div>
              <div style={{ marginLeft: share(startMs), width: share(durationMs) }} />
            </div>
            <span>{formatDuration(durationMs)}</span>
          </div>
        ) : (
          <span class="in-track muted">{message}</span>
        )}
        <span class="result">
          <Badge tone={tone}>{text}</Badge>
        </span>
        {isTimed && message && <span class="why muted">{message}</span>}
        {run.notes?.map((note) => (
          <span key={note} class="why hint">
            {visible(note)}
          </span>
        ))}
      </summary>
      <RunDetails run={run} />
    </details>
  );
}

function RunDetails({ run }: { run: Run }): VNode {
  const { usage, deliveryId, origin, matcher } = run;
  const facts = {
    Hook: run.hookId.startsWith("hook_") && <a href={pageUrl("/hooks", { edit: run.hookId })}>Edit</a>,
    Handler: HANDLER_NAMES[run.type],
    Mode: MODE_NAMES[run.mode],
    Matcher: matcher && <code>{matcher}</code>,
    "On failure": run.mode !== "non-blocking" && run.onFailure,
    Origin: describeOrigin(origin),
    "Status message": run.statusMessage,
    Cause: run.cause && spaced(run.cause),
    "HTTP status": run.httpStatus,
    "Exit code": run.exitCode,
    Model:
      usage &&
      `${usage.model}, ${formatNumber(usage.inputTokens)} tokens in and ${formatNumber(usage.outputTokens)} out`,
    Delivery: deliveryId && <a href={pageUrl(`/deliveries/${deliveryId}`)}>See its attempts</a>,
  };

  return (
    <div class="run-details stack">
      <Facts facts={facts} />
      {run.reply && <Code title="Reply" text={run.reply} />}
      {run.stderr && <Code title="Standard error" text={run.stderr} />}
    </div>
  );
}
