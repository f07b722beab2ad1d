import { definitionToApprove, deviceOffline, idOnDevice } from "../../../protocol/device.ts";
import type { CallAnswer, DeviceCall } from "../../../protocol/device-call.ts";
import { type CallResult, type CallTarget, COMMAND_START_WINDOW_MS } from "../../../protocol/device-frames.ts";
import type { JsonDocument } from "../../../protocol/document.ts";
import { type HandlerOf, isAsync } from "../../../protocol/handler.ts";
import { type Hook, publicationOf } from "../../../protocol/hook.ts";
import { failed } from "../../../protocol/outcome.ts";
import { deviceOf } from "../../../protocol/session.ts";
import { cached } from "../../../util/cached.ts";
import { Limiter } from "../../../util/limiter.ts";
import { logFailure } from "../../../util/log.ts";
import type { HandlerResult, HookCall } from "../../engine/call.ts";
import type { HandlerContext } from "../handler.ts";

type HookRequest = Omit<DeviceCall, "sender" | "sessionId" | "traceId" | "waitMs">;

/** Each call copies its payload into the device's object, so the hooks of a large event take turns. */
const CHARS_IN_FLIGHT = 16_000_000;
const LARGE_PAYLOAD_CHARS = 100_000;
const turns = new WeakMap<JsonDocument, Limiter>();

const NO_DEVICE = {
  ...failed("device_offline", 'The hook failed with "device offline": the key that sent the event names no device.'),
  notice:
    "Some hooks need a device, and this agent's key names none. " +
    'Send events with an ingest key that has a "device", and run "hookyard device" under that name.',
};

/** Calls a hook through its device's lease. `headersFor` gives an http hook's headers, and may add notes. */
export async function runOnDevice(
  call: HookCall,
  context: HandlerContext,
  headersFor?: (notes: string[], approved?: HandlerOf<"http">) => Record<string, string>,
): Promise<HandlerResult> {
  const { hook, payload } = call;
  const device = hook.device ?? deviceOf(context.session);
  // A delivery's sender will never have a device, and this cause ends the retries.
  if (device === undefined) return context.delivery ? { ...NO_DEVICE, cause: "not_started" } : NO_DEVICE;

  const release = payload.text.length > LARGE_PAYLOAD_CHARS ? await call.offClock(turnFor(payload)) : undefined;
  try {
    const notes: string[] = [];
    const request = { ...termsOf(call, context), target: targetOf(hook), hookId: hook.id, payload: payload.text };
    const answer = await ask(device, { ...request, headers: headersFor?.(notes) }, call, context);
    if (!answer.needsHeadersOf) return resultOf(answer, hook, notes);

    const again = { ...request, headers: headersFor?.(notes, answer.needsHeadersOf), hasApprovedHeaders: true };
    return resultOf(await ask(device, again, call, context), hook, notes);
  } finally {
    release?.();
  }
}

/** Runs a read-only tool on the sender's device, and on no other. */
export async function callProjectTool(
  call: HookCall,
  context: HandlerContext,
  name: string,
  input: unknown,
): Promise<CallResult> {
  const device = deviceOf(context.session);
  if (device === undefined) return NO_DEVICE;

  const request = { ...awaited(call, context), target: { kind: "project_tool", name } as const };
  const answer = await ask(device, { ...request, payload: JSON.stringify(input ?? {}) }, call, context);
  return answer.kind === "started" ? failed("tool_error", "The device gave no result.") : answer;
}

async function ask(device: string, request: HookRequest, call: HookCall, context: HandlerContext): Promise<CallAnswer> {
  const { devices, session, traceId } = context;
  if (call.signal.aborted) return failed("not_started", "Nobody waits for the answer any longer.");

  // A cancel that is lost does no harm: the object and the device keep the time as well.
  const cancel = (): void => context.waitUntil(devices.cancel(device, request.callId).catch(() => {}));
  call.signal.addEventListener("abort", cancel);
  try {
    const { sender, sessionId } = session;
    return await devices.call(device, { ...request, sender, sessionId, traceId, waitMs: call.remainingMs() });
  } catch (error) {
    // A deploy restarts the object and drops its socket. The call is not repeated, since the hook may have run.
    logFailure("device.call_failed", { tenantId: session.tenantId, device, traceId }, error);
    return deviceOffline(device, "lost its connection to the gateway");
  } finally {
    call.signal.removeEventListener("abort", cancel);
  }
}

function termsOf(call: HookCall, context: HandlerContext): Omit<HookRequest, "target" | "payload"> {
  const { hook } = call;
  const { delivery } = context;
  if (hook.handler.type !== "command") return awaited(call, context);

  const onceHookId = hook.once ? hook.id : undefined;
  // Its first line may send a command to the background, and a shadow's output must not reach the session even then.
  const asyncHook = hook.mode === "shadow" ? undefined : hook;
  if (!delivery) return { ...awaited(call, context), report: { onceHookId, asyncHook } };

  const { async, asyncRewake } = hook.handler;
  return {
    callId: delivery.id,
    background: true,
    startByMs: delivery.acceptedAtMs + COMMAND_START_WINDOW_MS,
    timeoutMs: async && !asyncRewake ? undefined : hook.timeoutMs,
    report: { onceHookId, deliveryId: delivery.id, asyncHook: isAsync(hook.handler) ? hook : undefined },
  };
}

function awaited(call: HookCall, { clock }: HandlerContext): Pick<HookRequest, "callId" | "startByMs" | "timeoutMs"> {
  const timeoutMs = call.remainingMs();
  return { callId: crypto.randomUUID(), startByMs: clock.now() + timeoutMs, timeoutMs };
}

function targetOf(hook: Hook): CallTarget {
  return hook.origin.kind === "device"
    ? { kind: "registered", id: idOnDevice(hook.id) }
    : { kind: "tenant", definition: definitionToApprove(hook), published: publicationOf(hook) };
}

function resultOf(answer: CallAnswer, hook: Hook, notes: string[]): HandlerResult {
  if (answer.kind !== "started") return { ...answer, notes: [...notes, ...(answer.notes ?? [])] };
  const note =
    hook.mode === "non-blocking" ? [] : ['The command printed {"async":true}, and went on in the background.'];
  return { kind: "body", text: "", notes: note };
}

function turnFor(payload: JsonDocument): Promise<() => void> {
  const atOnce = Math.max(1, Math.floor(CHARS_IN_FLIGHT / payload.text.length));
  return cached(turns, payload, () => new Limiter(atOnce)).acquire();
}
