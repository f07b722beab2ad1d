import { Hono } from "hono";
import { eventInUrl } from "../../shared/core/agents/index.ts";
import type { Family } from "../../shared/core/formats/format.ts";
import { acceptEvent, deadlinesOf, isIgnored, type Judgement } from "../../shared/core/pipeline/event.ts";
import { judge } from "../../shared/core/pipeline/judge.ts";
import { missesFeed, refuse, requestFault } from "../../shared/core/pipeline/refuse.ts";
import { noteMissedEvent } from "../../shared/platform/delivery/gaps.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import { admitEvent, loadCaller, loadDevice } from "../../shared/platform/tenancy/cache.ts";
import { loadDeviceHooks } from "../../shared/platform/tenancy/device-hooks.ts";
import { discardBody, parseDocument, readDocument, type Upload } from "../../shared/protocol/body.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { NameSchema } from "../../shared/protocol/hook.ts";
import { newId } from "../../shared/protocol/ids.ts";
import type { StoredKey } from "../../shared/protocol/key.ts";
import { readPacked } from "../../shared/protocol/packed-body.ts";
import { senderOf } from "../../shared/protocol/session.ts";
import type { IncomingEvent, PartialRequest } from "./event.ts";
import { EventMemory } from "./event-memory.ts";
import { linkRoutes } from "./link/routes.ts";
import { judgePorts } from "./ports.ts";
import { toResponse } from "./response.ts";
import { traceEvent } from "./trace.ts";

/** The Worker for one family of events. The families share all their code, and differ in load and in deploys. */
export function familyWorker(family: Family): ExportedHandler<Env> {
  const app = new Hono<{ Bindings: Env }>();

  app.all("/v1/events/*", (c) => {
    const { env, req } = c;
    const request = req.raw;
    const ctx = c.executionCtx as ExecutionContext;
    const source = eventInUrl(request.url);
    if (source?.row.family !== family) throw new Error(`The ${family} Worker was sent another family's event.`);

    const receivedAtMs = Date.now();
    const { headers } = request;
    const { deadlineAtMs, answerByMs } = deadlinesOf(source, headers, receivedAtMs);
    const traceId = newId("trc", receivedAtMs);
    const arrival = { env, ctx, request, headers, source, receivedAtMs, deadlineAtMs, answerByMs, traceId };
    const turnedAway = turnAway(request);
    if (turnedAway) return discardBody(request, deadlineAtMs).then(() => turnedAway);

    const response = respond(arrival);
    // Deliveries and the trace must not depend on the agent's patience.
    ctx.waitUntil(response);
    return response;
  });
  app.route("/", linkRoutes);
  // Hono would answer 500, which opens a gate. The router blocks one when this Worker throws.
  app.onError((error) => {
    throw error;
  });

  return { fetch: app.fetch };
}

/** The response to a request that is not to be judged, whoever sent it. */
function turnAway(request: Request): Response | undefined {
  const fault = requestFault(request);
  if (fault) return fault.toResponse();
  // This needs no key: it gives the sender only what not sending the event would.
  return request.headers.get(HEADER.duplicate) ? new Response(null) : undefined;
}

async function respond(partial: PartialRequest): Promise<Response> {
  let judgement: Judgement;
  try {
    const event = await receive(partial);
    if (!event) {
      partial.memory?.release();
      return new Response(null);
    }
    judgement = await judge(event, judgePorts);
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    const start = await discardBody(partial.request, partial.deadlineAtMs);
    if (partial.tenant && missesFeed(partial)) noteMissedEvent(partial, partial.tenant.id, error.message);
    judgement = refuse(error, partial, partial.payload?.text ?? start);
  }
  partial.memory?.release();

  return toResponse(judgement, partial, traceEvent(partial, judgement));
}

/** Notes each thing on `partial` as soon as it is known, so that a refusal can use it. Nothing for an ignored event. */
async function receive(partial: PartialRequest): Promise<IncomingEvent | undefined> {
  const { env, request, source, deadlineAtMs } = partial;

  const caller = await loadCaller(request, partial);
  const { tenant } = caller;
  const key = sendingKey(caller.key, request);
  Object.assign(partial, { tenant, key });

  const device = await loadDevice(tenant.id, key.device, partial);
  const deviceHooks = await loadDeviceHooks(tenant.id, device, partial);
  partial.plan = tenant.planFor(source.row, deviceHooks);
  admitEvent(env, tenant);

  partial.memory = new EventMemory(tenant.id, deadlineAtMs);
  partial.payload = await readEvent(request, { deadlineAtMs, reserve: partial.memory.reserve });
  if (isIgnored(partial.payload, source)) return undefined;
  const event = acceptEvent(partial, partial.payload, tenant, deviceHooks, {
    tenantId: tenant.id,
    sender: senderOf(key),
  });
  return Object.assign(event, { tenant, key, caller: request });
}

/** A device packs the events that it relays. */
async function readEvent(request: Request, upload: Upload): Promise<JsonDocument> {
  const what = "The event";
  if (!request.headers.has(HEADER.unpackedBytes)) return readDocument(request, what, upload);
  return parseDocument(await readPacked(request, what, upload), request, what);
}

function sendingKey(key: StoredKey, { headers }: Request): StoredKey {
  if (key.scope !== "ingest" && key.scope !== "admin") {
    throw new GatewayError("forbidden", `Send events with an ingest key, not a ${key.scope} key.`);
  }

  const device = headers.get(HEADER.device);
  if (device === null || device === key.device) return key;
  if (key.scope === "admin" && NameSchema.safeParse(device).success) return { ...key, device };
  throw new GatewayError("forbidden", `${HEADER.device} takes a device's name, and needs an admin key.`);
}
