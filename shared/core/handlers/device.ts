import { type CallAnswer, type DeviceCall, deviceObject } from "../../platform/objects/device.ts";
import type { Env } from "../../platform/objects/env.ts";
import { definitionToApprove, deviceOffline, idOnDevice } from "../../protocol/device.ts";
import { type CallResult, type CallTarget, COMMAND_START_WINDOW_MS } from "../../protocol/device-frames.ts";
import type { JsonDocument } from "../../protocol/document.ts";
import { isAsync } from "../../protocol/handler.ts";
import type { Hook } from "../../protocol/hook.ts";
import { failed } from "../../protocol/outcome.ts";
import { deviceOf } from "../../protocol/session.ts";
import { cached } from "../../util/cached.ts";
import { Limiter } from "../../util/limiter.ts";
import type { HandlerResult, HookCall } from "../engine/call.ts";
import { addressFault, isLoopbackUrl } from "../network/address.ts";
import type { HandlerContext, RunHandler } from "./handler.ts";
import { gatewayHeaders, requestHeaders } from "./http/index.ts";

type Errand = Omit<DeviceCall, "sender" | "sessionId" | "traceId" | "waitMs">;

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

/** Whether an http hook is called from a device and not from the gateway. */
export function httpRunsOnDevice(hook: Pick<Hook, "device" | "handler" | "origin">, env: Env): boolean {
  const { origin, device, handler } = hook;
  if (origin.kind === "device" || device !== undefined) return true;
  return handler.type === "http" && !!addressFault(handler.url, env.ALLOW_NETWORK) && isLoopbackUrl(handler.url);
}

export const runOnDevice: RunHandler<"command" | "callback" | "http"> = async (call, context) => {
  const { hook, payload } = call;
  const device = hook.device ?? deviceOf(context.session);
  // A delivery's sender will never have a device, and this cause ends the retries.
  if (device === undefined) return context.delivery ? { ...NO_DEVICE, cause: "not_started" } : NO_DEVICE;

  const release = payload.text.length > LARGE_PAYLOAD_CHARS ? await call.offClock(turnFor(payload)) : undefined;
  try {
    const notes: string[] = [];
    const errand = { ...termsOf(call, context), target: targetOf(hook), headers: headersOf(call, context, notes) };
    return resultOf(await ask(device, { ...errand, payload: payload.text }, call, context), hook, notes);
  } finally {
    release?.();
  }
};

/** Whether the owner of the sender's device lets agent hooks read the project. */
export function offersProjectTools({ device }: HandlerContext): boolean {
  return device?.projectTools === true;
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

  const errand = { ...awaited(call), target: { kind: "project_tool", name } as const };
  const answer = await ask(device, { ...errand, payload: JSON.stringify(input ?? {}) }, call, context);
  return answer.kind === "started" ? failed("tool_error", "The device gave no result.") : answer;
}

async function ask(device: string, errand: Errand, call: HookCall, context: HandlerContext): Promise<CallAnswer> {
  const { env, session, traceId } = context;
  if (call.signal.aborted) return failed("not_started", "Nobody waits for the answer any longer.");

  const object = deviceObject(env, session.tenantId, device);
  // A cancel that is lost does no harm: the object and the device keep the time as well.
  const cancel = (): void => context.waitUntil(object.cancel(errand.callId).catch(() => {}));
  call.signal.addEventListener("abort", cancel);
  try {
    const { sender, sessionId } = session;
    return await object.call({ ...errand, sender, sessionId, traceId, waitMs: call.remainingMs() });
  } catch (error) {
    // A deploy restarts the object and drops its socket. The call is not repeated, since the hook may have run.
    console.error(error);
    return deviceOffline(device, "lost its connection to the gateway");
  } finally {
    call.signal.removeEventListener("abort", cancel);
  }
}

function termsOf(call: HookCall, { delivery }: HandlerContext): Omit<Errand, "target" | "payload"> {
  const { hook } = call;
  if (hook.handler.type !== "command") return awaited(call);

  const onceHookId = hook.once ? hook.id : undefined;
  // Its first line may send a command to the background, and a shadow's output must not reach the session even then.
  const asyncHook = hook.mode === "shadow" ? undefined : hook;
  if (!delivery) return { ...awaited(call), report: { onceHookId, asyncHook } };

  const { async, asyncRewake } = hook.handler;
  return {
    callId: delivery.id,
    background: true,
    startByMs: delivery.acceptedAtMs + COMMAND_START_WINDOW_MS,
    timeoutMs: async && !asyncRewake ? undefined : hook.timeoutMs,
    report: { onceHookId, deliveryId: delivery.id, asyncHook: isAsync(hook.handler) ? hook : undefined },
  };
}

function awaited(call: HookCall): Pick<Errand, "callId" | "startByMs" | "timeoutMs"> {
  const timeoutMs = call.remainingMs();
  return { callId: crypto.randomUUID(), startByMs: Date.now() + timeoutMs, timeoutMs };
}

function targetOf(hook: Hook): CallTarget {
  return hook.origin.kind === "device"
    ? { kind: "registered", id: idOnDevice(hook.id) }
    : { kind: "tenant", definition: definitionToApprove(hook) };
}

/** A device's own hooks never get the tenant's secrets. */
function headersOf(call: HookCall, context: HandlerContext, notes: string[]): Record<string, string> | undefined {
  if (call.hook.handler.type !== "http") return undefined;
  const http = call as HookCall<"http">;
  return call.hook.origin.kind === "device" ? gatewayHeaders(http, context) : requestHeaders(http, context, notes);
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
