import { formatEvent } from "../../../shared/core/agents/index.ts";
import { callHook, type HandlerResult } from "../../../shared/core/engine/call.ts";
import type { HandlerContext } from "../../../shared/core/handlers/handler.ts";
import { requestHeaders } from "../../../shared/core/handlers/http/request.ts";
import { runHandler } from "../../../shared/core/handlers/index.ts";
import { missingCredential } from "../../../shared/core/handlers/needs.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { handlerPorts } from "../../../shared/platform/handler-ports.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { loadDevice } from "../../../shared/platform/tenancy/cache.ts";
import { loadDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { isCalledByDevice } from "../../../shared/platform/tenancy/device-policy.ts";
import { withoutSecrets } from "../../../shared/platform/tenancy/scrub.ts";
import { parseDocument } from "../../../shared/protocol/body.ts";
import { type HookHeaders, type HookRequest, HookRequestSchema } from "../../../shared/protocol/device-link.ts";
import type { JsonDocument } from "../../../shared/protocol/document.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import { failed, type Skip, skipped } from "../../../shared/protocol/outcome.ts";
import { splitHead } from "../../../shared/protocol/packed-body.ts";
import { unmatched } from "../../../shared/protocol/trace.ts";
import { systemClock } from "../../../shared/util/clock.ts";
import { Limiter } from "../../../shared/util/limiter.ts";
import { checkedTraceContext, type LinkRequest } from "./request.ts";

interface Admitted {
  kind: "admitted";
  asked: HookRequest;
  hook: Hook;
  payload: JsonDocument;
  context: HandlerContext;
}

const GONE = skipped("disabled", "The hook was deleted or switched off after the device got its policy.");
const NOT_ON_DEVICE = failed("not_started", "The hook was changed, and is no longer one that this device calls.");

/** Runs one hook of an event that a device is judging. */
export async function runForDevice(link: LinkRequest, body: Buffer): Promise<HandlerResult> {
  const receivedAtMs = Date.now();
  const admitted = await admit(link, body);
  if (admitted.kind === "skipped") return admitted;

  const { asked, hook, payload, context } = admitted;
  const limits = { facts: asked.facts, clock: systemClock, deadlineAtMs: receivedAtMs + asked.timeoutMs };
  const running = callHook(hook, payload, (call) => runHandler(call, context), { ...limits, caller: link.request });
  // A model hook gives its slot back even if the device has gone.
  link.ctx.waitUntil(running);
  return withoutSecrets(await running, payload, link.tenant.config);
}

/** The one way by which a secret reaches a device: in the request of a hook on that machine that uses it. */
export async function headersForDevice(link: LinkRequest, body: Buffer): Promise<HookHeaders> {
  const admitted = await admit(link, body);
  if (admitted.kind === "skipped") return admitted;

  const { asked, hook: latest, payload, context } = admitted;
  const { env, tenant, name } = link;
  const { approvedDigest } = asked;
  const [approved] = approvedDigest
    ? ((await callObject(() => tenantOf(env, tenant.id).hookVersions([latest.id], [approvedDigest]), link)).get(
        latest.id,
      ) ?? [])
    : [latest];
  if (latest.handler.type !== "http" || approved?.handler.type !== "http") return NOT_ON_DEVICE;

  // An earlier version that the gateway called itself may name secrets that were never meant for a machine.
  const hook = { ...latest, handler: { ...approved.handler, secret: latest.handler.secret } };
  const versions = [
    { ...latest, handler: latest.handler },
    { ...hook, device: approved.device },
  ];
  const viewer = { env, config: tenant.config, device: name };
  if (latest.origin.kind === "device" || !versions.every((each) => isCalledByDevice(each, viewer)))
    return NOT_ON_DEVICE;

  const notes: string[] = [];
  const lacking = missingCredential(hook, tenant.config);
  return lacking ?? { kind: "headers", headers: requestHeaders({ hook, payload }, context, notes), notes };
}

/** A device gets no more than an event would: only a hook that is on, and whose filters take this payload. */
async function admit(link: LinkRequest, body: Buffer): Promise<Admitted | Skip> {
  const { env, tenant, name } = link;
  const { head, payload: bytes } = splitHead(body);
  const asked = parseInput(HookRequestSchema, head);
  const { agent } = asked;
  const row = formatEvent(agent, asked.event);

  const plan = tenant.planFor(row, await loadDeviceHooks(tenant.id, await loadDevice(tenant.id, name, link), link));
  const compiled = plan.active.find(({ hook }) => hook.id === asked.hookId && hook.mode !== "non-blocking");
  if (!compiled) return GONE;

  const payload = parseDocument(bytes, link.request, "The event");
  const target = plan.targetOf(payload);
  if (target !== undefined && !compiled.selects(target)) return skipped("matcher", unmatched(target).message);
  const match = compiled.matches(payload, { ...asked.facts, realPath: (path) => asked.links?.[path] ?? path });
  if (match.kind === "skipped") return match;

  const session = { tenantId: tenant.id, sender: name, sessionId: asked.sessionId };
  const context = Object.assign(handlerPorts({ ...link, session }, new Limiter(env.OUTBOUND_CONNECTIONS)), {
    config: tenant.config,
    session,
    agent,
    row,
    traceId: asked.traceId,
    ...checkedTraceContext(asked),
  });
  return { kind: "admitted", asked, hook: compiled.hook, payload, context };
}
