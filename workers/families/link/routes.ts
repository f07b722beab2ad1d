import { Hono } from "hono";
import { callObject } from "../../../shared/platform/call-object.ts";
import { storeDeviceGap } from "../../../shared/platform/delivery/gaps.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { inboxOf } from "../../../shared/platform/objects/inbox.ts";
import { admitEvent, loadCaller, readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { judgingDevice } from "../../../shared/platform/tenancy/judging-device.ts";
import { discardBody } from "../../../shared/protocol/body.ts";
import { MessageRequestSchema } from "../../../shared/protocol/device-link.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import { MAX_STORED_MESSAGE_BYTES } from "../../../shared/protocol/inbound.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { readPacked, splitHead } from "../../../shared/protocol/packed-body.ts";
import { senderOf } from "../../../shared/protocol/session.ts";
import { DeviceGapSchema, readSegment, SegmentQuerySchema } from "../../../shared/protocol/spool.ts";
import { EventMemory } from "../event-memory.ts";
import { headersForDevice, runForDevice } from "./hook.ts";
import type { LinkRequest } from "./request.ts";
import { storeSegment } from "./segment.ts";

const LABEL_CHARS = 200;

/** What a judging device sends. A hook's request goes to its event's family, and the rest to `operations`. */
export const linkRoutes = new Hono<{ Bindings: Env }>()
  .post(`${LINK_PATH.run}/*`, (c) => serve(c, runForDevice))
  .post(`${LINK_PATH.headers}/*`, (c) => serve(c, headersForDevice))
  .post(LINK_PATH.messages, (c) => serve(c, storeMessage))
  .post(LINK_PATH.spool, (c) =>
    serve(c, (link, body) => storeSegment(link, parseInput(SegmentQuerySchema, c.req.query()), readSegment(body))),
  )
  // A machine that only relays has gaps too, and so an ingest key is enough.
  .post(LINK_PATH.gaps, async (c) => {
    const lookup = { env: c.env, ctx: c.executionCtx, deadlineAtMs: readDeadline() };
    const { tenant, key } = await loadCaller(c.req.raw, lookup);
    if (key.scope !== "ingest") throw new GatewayError("forbidden", "Report gaps with an ingest key.");
    admitEvent(c.env, tenant);

    const memory = new EventMemory(tenant.id, lookup.deadlineAtMs);
    const body = await readPacked(c.req.raw, "The report", { ...lookup, reserve: memory.reserve }).finally(() =>
      memory.release(),
    );
    await storeDeviceGap(c.env, tenant.id, senderOf(key), parseInput(DeviceGapSchema, splitHead(body).head));
    return c.json({});
  })
  .onError(async (error, { req }) => {
    await discardBody(req.raw);
    return GatewayError.from(error).toResponse();
  });

/** Each request counts as one event against the tenant's rate. */
async function serve(
  { env, executionCtx, req }: { env: Env; executionCtx: unknown; req: { raw: Request } },
  answer: (link: LinkRequest, body: Buffer) => Promise<object>,
): Promise<Response> {
  const request = req.raw;
  const lookup = { env, ctx: executionCtx as ExecutionContext, deadlineAtMs: readDeadline() };
  const device = await judgingDevice(request, (keyed) => loadCaller(keyed, lookup));
  admitEvent(env, device.tenant);

  const memory = new EventMemory(device.tenant.id, lookup.deadlineAtMs);
  try {
    const body = await readPacked(request, "The body", { reserve: memory.reserve });
    return Response.json(await answer({ ...lookup, ...device, request }, body));
  } finally {
    memory.release();
  }
}

async function storeMessage({ env, tenant, name }: LinkRequest, body: Buffer): Promise<{ id: string | undefined }> {
  const { message, idempotencyKey = message.id } = parseInput(MessageRequestSchema, splitHead(body).head);
  const label = (text: string | undefined): string | undefined => text && tenant.scrub(text, LABEL_CHARS);
  const payload = tenant.scrub(message.payload, MAX_STORED_MESSAGE_BYTES);
  const stored = {
    ...message,
    sender: name,
    source: label(message.source),
    excerpt: label(message.excerpt),
    reason: label(message.reason),
    payload,
  };
  const store = (): Promise<string | undefined> => inboxOf(env, tenant.id).store(stored, idempotencyKey);
  return { id: await callObject(store, { deadlineAtMs: readDeadline() }) };
}
