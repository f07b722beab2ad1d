import type { Family } from "../../shared/core/formats/dialect.ts";
import { eventInUrl } from "../../shared/core/formats/url.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import { admitEvent, loadCaller, loadDevice } from "../../shared/platform/tenancy/cache.ts";
import { loadDeviceHooks } from "../../shared/platform/tenancy/device-hooks.ts";
import { discardBody, readDocument } from "../../shared/protocol/body.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { NameSchema } from "../../shared/protocol/hook.ts";
import { newId } from "../../shared/protocol/ids.ts";
import type { StoredKey } from "../../shared/protocol/key.ts";
import { senderOf } from "../../shared/protocol/session.ts";
import { type Arrival, deadlineOf, type IncomingEvent, type Judgement, type Known, responseOf } from "./event.ts";
import { EventMemory } from "./event-memory.ts";
import { judge } from "./judge.ts";
import { refuse } from "./refuse.ts";
import { traceEvent } from "./trace.ts";

/** The Worker for one family of events. The families share all their code, and differ in load and in deploys. */
export function familyWorker(family: Family): ExportedHandler<Env> {
  return {
    fetch(request, env, ctx): Promise<Response> {
      const row = eventInUrl(request.url);
      if (row?.family !== family) throw new Error(`The ${family} Worker was sent another family's event.`);

      const receivedAtMs = Date.now();
      const arrival = { env, ctx, request, row, receivedAtMs, traceId: newId("trc", receivedAtMs) };
      const turnedAway = turnAway(request);
      if (turnedAway) return discardBody(request, deadlineOf(arrival)).then(() => turnedAway);

      const response = respond(arrival);
      // Deliveries and the trace must not depend on the agent's patience.
      ctx.waitUntil(response);
      return response;
    },
  };
}

/** The response to a request that is not to be judged, whoever sent it. */
function turnAway({ method, headers }: Request): Response | undefined {
  if (method !== "POST") return new GatewayError("method_not_allowed", "Send events with POST.").toResponse();
  if (headers.has(HEADER.hook)) {
    return new GatewayError(
      "loop_detected",
      "This request came from a Hookyard hook. Point that hook at your own endpoint.",
    ).toResponse();
  }
  // This needs no key: it gives the sender only what not sending the event would.
  return headers.get(HEADER.duplicate) ? new Response(null) : undefined;
}

async function respond(arrival: Arrival): Promise<Response> {
  const known: Known = { ...arrival };

  let judgement: Judgement;
  try {
    judgement = await judge(await receive(known));
  } catch (error) {
    const start = await discardBody(arrival.request, deadlineOf(arrival));
    judgement = refuse(GatewayError.from(error), known, known.payload?.text ?? start);
  }
  known.memory?.release();

  return responseOf(judgement, traceEvent(known, judgement) ? arrival.traceId : undefined);
}

async function receive(known: Known): Promise<IncomingEvent> {
  const { env, ctx, request, row } = known;

  const deadlineAtMs = deadlineOf(known);
  const lookup = { env, ctx, deadlineAtMs };
  const caller = await loadCaller(request, lookup);
  const { tenant } = caller;
  const key = sendingKey(caller.key, request);
  Object.assign(known, { tenant, key });

  const device = await loadDevice(tenant.id, key.device, lookup);
  const deviceHooks = await loadDeviceHooks(tenant.id, device, lookup);
  const plan = tenant.planFor(row, deviceHooks);
  known.plan = plan;
  admitEvent(env, tenant);

  known.memory = new EventMemory(tenant.id, deadlineAtMs);
  known.payload = await readDocument(request, "The event", { deadlineAtMs, reserve: known.memory.reserve });
  const payload = plan.dialect.accept(known.payload, row, known.receivedAtMs);
  const session = { tenantId: tenant.id, sender: senderOf(key), sessionId: payload.string("session_id") ?? "" };
  return Object.assign(known, { tenant, key, device, deviceHooks, plan, payload, session, deadlineAtMs });
}

function sendingKey(key: StoredKey, { headers }: Request): StoredKey {
  if (key.scope === "device") throw new GatewayError("forbidden", "Send events with an ingest key, not a device key.");

  const device = headers.get(HEADER.device);
  if (device === null || device === key.device) return key;
  if (key.scope === "admin" && NameSchema.safeParse(device).success) return { ...key, device };
  throw new GatewayError("forbidden", `${HEADER.device} takes a device's name, and needs an admin key.`);
}
