import type { CodingAgent } from "../../../protocol/agent.ts";
import type { ForwardedEvent, ForwardingPlan } from "../../../protocol/claude-code.ts";
import { digestOf } from "../../../protocol/device-digest.ts";
import type { Hook } from "../../../protocol/hook.ts";
import type { EventRow } from "../format.ts";
import { CLAUDE_CODE_EVENTS } from "./events.ts";

/** The gateway answers a little before the forwarder gives up, and that must not come out of a hook's own time. */
const MARGIN_MS = 2000;
/** The client's own 1.5 s is too little for a new TLS connection and a write to disk on a slow link. */
const MIN_TIMEOUT_MS = 5000;
const DIGEST_CHARS = 8;

/**
 * Nearly every event is forwarded whether it has a hook or not, so that a hook added later needs no change to any
 * machine. Expects the hooks that are switched on.
 */
export function planForwarding(allHooks: readonly Hook[], agent: CodingAgent = "claude-code"): ForwardingPlan {
  const hooks = allHooks.filter(
    ({ dialect, agents }) => dialect === "claude-code" && (agents?.includes(agent) ?? true),
  );
  const blocking = hooks.filter(({ mode }) => mode === "blocking");

  const rows = [...CLAUDE_CODE_EVENTS.values()].filter(({ name }) => isForwarded(name, hooks, blocking));
  const events = rows.map((row): ForwardedEvent => {
    const timeoutSeconds = Math.ceil(timeoutMsOf(row, blocking) / 1000);
    return { event: row.name, timeoutSeconds, closed: isClosed(row, blocking) };
  });

  const shape = events.map(({ event, timeoutSeconds }) => [event, timeoutSeconds]);
  const gates = events.filter(({ closed }) => closed).map(({ event }) => event);
  return {
    digest: [shape, gates].map((part) => digestOf(part).slice(0, DIGEST_CHARS)).join("."),
    events,
    wakes: hooks.some(({ handler }) => handler.type === "command" && handler.asyncRewake),
    unreachable: hooks
      .filter((hook) => !rows.some(({ name }) => name === hook.event) && !isFromLocalSettings(hook))
      .map(({ name, event }) => ({ name, event })),
  };
}

function isForwarded(event: string, hooks: readonly Hook[], blocking: readonly Hook[]): boolean {
  const everywhere = blocking.filter((hook) => hook.project === undefined && !isFromLocalSettings(hook));
  switch (event) {
    // Text is held back for a round trip with every few lines.
    case "MessageDisplay":
      return hooks.some(on(event));
    // Any hook at all takes these jobs away from the client, so one of ours must really do them, in every project.
    case "WorktreeCreate":
      return everywhere.some(on(event));
    case "WorktreeRemove":
      return everywhere.some(on(event)) && everywhere.some(on("WorktreeCreate"));
    default:
      return true;
  }
}

/** Such a hook belongs to one project, where the client runs it itself. */
function isFromLocalSettings({ origin }: Hook): boolean {
  return origin.kind === "device" && /[/\\]settings\.local\.json$/.test(origin.file ?? "");
}

function isClosed(row: EventRow, blocking: readonly Hook[]): boolean {
  const closed = blocking.filter(({ onFailure }) => onFailure === "block");
  // The client shows the model a tool's output whatever befalls the hook after it, so the tool must not start.
  if (row.name === "PreToolUse" && closed.some(on("PostToolUse"))) return true;
  return row.failureBlocks !== "never" && row.name !== "PostToolUse" && closed.some(on(row.name));
}

/** As long as the client would wait by default, and longer where the stages add up to more. */
function timeoutMsOf(row: EventRow, blocking: readonly Hook[]): number {
  const longestByStage = new Map<number, number>();
  for (const { stage = 0, timeoutMs } of blocking.filter(on(row.name))) {
    longestByStage.set(stage, Math.max(longestByStage.get(stage) ?? 0, timeoutMs));
  }

  const neededMs = [...longestByStage.values()].reduce((sum, timeoutMs) => sum + timeoutMs, 0);
  const usualMs = Math.max(row.callerTimeoutMs, MIN_TIMEOUT_MS);
  return neededMs > usualMs ? neededMs + MARGIN_MS : usualMs;
}

function on(event: string): (hook: Hook) => boolean {
  return (hook) => hook.event === event;
}
