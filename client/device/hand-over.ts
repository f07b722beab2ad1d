import { rowOf } from "../../shared/core/formats/events.ts";
import { FORMATS } from "../../shared/core/formats/index.ts";
import { resolveHook } from "../../shared/core/policy/hooks.ts";
import type { CallFrame, CallResult } from "../../shared/protocol/device-frames.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import { connections } from "../base/connections.ts";
import { callDevice, portHolder, ROUTES } from "../base/front-door.ts";

const TAKEN_BY_STATUS: Record<number, "all" | "text"> = { 204: "all", 202: "text" };

/**
 * Offers what a background command said to the installed device that serves its session, since the session's waiter and
 * perhaps its judge are there. If that takes it, the gateway is told not to hold it too.
 */
export async function handOver(
  result: CallResult,
  definition: HookDefinition,
  { callId, sender, sessionId }: CallFrame,
  tenantId: string | undefined,
): Promise<CallResult> {
  const hook = resolveHook({ ...definition, id: callId, origin: { kind: "api" } });
  const held = FORMATS[rowOf(hook).dialect].background?.read(hook, result);
  const door = held && connections().find((each) => each.tenantId === tenantId && each.name === sender);
  if (!door || result.kind !== "process" || (await portHolder(door)) !== "device") return result;

  const offer = { method: "POST", body: JSON.stringify({ id: callId, result: held }) } as const;
  const path = `${ROUTES.results}?session=${encodeURIComponent(sessionId)}`;
  const answer = await callDevice(door, path, offer).catch(() => undefined);
  return { ...result, heldOnDevice: answer && TAKEN_BY_STATUS[answer.status] };
}
