import type { ComponentChildren, VNode } from "preact";
import { rowOf } from "../../../../shared/core/formats/events.ts";
import { batchingOf, eventText, isSeveralEvents } from "../../../../shared/protocol/feed.ts";
import type { Handler } from "../../../../shared/protocol/handler.ts";
import type { Mode } from "../../../../shared/protocol/hook.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { formatDuration } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { describeOrigin, HANDLER_NAMES, MODE_NAMES } from "../lib/words.ts";
import { Badge, type Tone } from "../ui/badge.tsx";

export const MODE_TONES: Record<Mode, Tone> = { blocking: "accent", "non-blocking": "neutral", shadow: "shadow" };

export function ModeBadge({ mode }: { mode: Mode }): VNode {
  return <Badge tone={MODE_TONES[mode]}>{MODE_NAMES[mode]}</Badge>;
}

export function HandlerLine({ handler }: { handler: Handler }): VNode {
  const target = visible(targetOf(handler));
  return (
    <p class="truncate" title={target}>
      <span class="muted">{HANDLER_NAMES[handler.type]}</span> <code>{target}</code>
    </p>
  );
}

/** A hook's filters and how it runs, in one line. */
export function HookTraits({
  hook,
  children,
}: {
  hook: Omit<HookView, "health">;
  children?: ComponentChildren;
}): VNode {
  const values = {
    Events: isSeveralEvents(hook.event) && eventText(hook.event),
    Verdicts: hook.verdicts?.join(", "),
    Format: hook.format,
    "Batches of": batchingOf(hook)?.maxEvents.toString(),
    Matches: hook.matcher,
    Tools: hook.tools?.join(", "),
    If: hook.if,
    "Severity from": hook.minSeverity,
    Agent: hook.agentId,
    Agents: hook.agents?.join(", "),
    Project: hook.project,
    Device: hook.device,
    Stage: hook.stage?.toString(),
  };
  const waits = hook.mode !== "non-blocking";
  const failsClosed = hook.onFailure === "block" && rowOf(hook).failureBlocks !== "never";
  const remarks = [
    waits && `Timeout ${formatDuration(hook.timeoutMs)}`,
    waits && (failsClosed ? "Fails closed" : "Fails open"),
    hook.handler.type === "http" && hook.handler.secret && "Signed",
    hook.maskSecrets && "Masked",
    hook.once && "Once a session",
    hook.origin.kind === "import" && describeOrigin(hook.origin),
  ];

  return (
    <ul class="hook-traits">
      {Object.entries(values).map(
        ([label, value]) =>
          value && (
            <li key={label}>
              {label} <code>{value}</code>
            </li>
          ),
      )}
      {remarks.map((remark) => remark && <li key={remark}>{remark}</li>)}
      {children && <li>{children}</li>}
    </ul>
  );
}

function targetOf(handler: Handler): string {
  switch (handler.type) {
    case "http":
      return handler.url;
    case "command":
      return [handler.command, ...(handler.args ?? [])].join(" ");
    case "mcp_tool":
      return `${handler.server} / ${handler.tool}`;
    case "prompt":
    case "agent":
      return handler.prompt;
    case "rule":
      return handler.reason ?? "";
    case "code":
    case "callback":
      return "";
  }
}
