import { OpenAPIHono } from "@hono/zod-openapi";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { addCounts, backlogOf } from "../../../shared/platform/delivery/backlog.ts";
import { hookRefOf, outboxesOf, outboxOfDelivery } from "../../../shared/platform/objects/outbox.ts";
import {
  BacklogSchema,
  type Delivery,
  type DeliveryQuery,
  DeliverySchema,
  type DeliverySummary,
  DeliverySummarySchema,
  type HookBacklog,
  HookBacklogSchema,
  RecoveredSchema,
  RecoverInputSchema,
} from "../../../shared/protocol/delivery.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { type Page, pageSchema } from "../../../shared/protocol/page.ts";
import { admin } from "../access.ts";
import type { Call } from "../call.ts";
import { found } from "../edit.ts";
import { DeliveryListSchema, withCurrentNames } from "../filters.ts";
import { maskedDelivery, maskedDeliverySummary } from "../masked.ts";
import { accepted, json, ok, route } from "../route.ts";

export const deliveryRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/deliveries",
      summary: "List deliveries, newest first",
      request: { query: DeliveryListSchema },
      responses: ok(pageSchema(DeliverySummarySchema)),
    }),
    async (c) => c.json(await listDeliveries(c.var.call, withCurrentNames(c.req.valid("query")))),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/deliveries/recover",
      summary: "Resend every dead delivery in a time range",
      request: { body: json(RecoverInputSchema) },
      responses: ok(RecoveredSchema),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const body = c.req.valid("json");
      const counts = await Promise.all(outboxesOf(env, tenant.id).map((outbox) => outbox.recover(body)));
      return c.json({ recovered: counts.reduce((total, count) => total + count) });
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/deliveries/{id}",
      summary: "Show a delivery and its attempts",
      responses: ok(DeliverySchema),
    }),
    async (c) => c.json(await getDelivery(c.var.call, c.req.param("id"))),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/deliveries/{id}/resend",
      summary: "Send a delivery again, with the same id and body",
      responses: accepted(DeliverySummarySchema),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { id } = c.req.param();
      const result = await outboxOfDelivery(env, tenant.id, id).resend(id);
      if (result === "missing") throw noSuchDelivery(id);
      if (result === "command") throw new GatewayError("conflict", "A command never runs twice. Send a new event.");
      if (result === "no_payload") {
        throw new GatewayError("conflict", "This delivery's body is gone, because `retention.payloads` is off.");
      }
      return c.json(result, 202);
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/backlog",
      summary: "Count deliveries by hook, and show paused hooks and gaps in the feed",
      responses: ok(BacklogSchema),
    }),
    async (c) => c.json(await backlogOf(c.env, c.var.call.tenant.id)),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/pause",
      summary: "Keep a non-blocking hook's events without sending them",
      responses: ok(HookBacklogSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      const hook = resolveHook(found(call.tenant.config.hooks, id, "hook"));
      if (hook.mode !== "non-blocking") {
        throw new GatewayError(
          "conflict",
          `"${hook.name}" is ${hook.mode}, so it has nothing to pause. Set "enabled" to false.`,
        );
      }
      const pause = { at: new Date().toISOString(), reason: "manual" } as const;
      await Promise.all(outboxesOf(call.env, call.tenant.id).map((outbox) => outbox.pause(hookRefOf(hook), pause)));
      return c.json(await backlogOfHook(call, id));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/resume",
      summary: "End a hook's pause or backoff, and send what it has kept",
      responses: ok(HookBacklogSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      await Promise.all(outboxesOf(call.env, call.tenant.id).map((outbox) => outbox.resume(id)));
      return c.json(await backlogOfHook(call, id));
    },
  );

export async function listDeliveries({ env, tenant }: Call, query: DeliveryQuery): Promise<Page<DeliverySummary>> {
  const { limit } = query;
  const shards = await Promise.all(
    outboxesOf(env, tenant.id).map((outbox) => outbox.list({ ...query, limit: limit + 1 })),
  );
  const all = shards.flat().sort((a, b) => (a.id < b.id ? 1 : -1));
  const data = all.slice(0, limit).map((summary) => maskedDeliverySummary(summary, tenant.scrub));
  return { data, nextCursor: all.length > limit ? all[limit - 1]?.id : undefined };
}

export async function getDelivery({ env, tenant }: Call, id: string): Promise<Delivery> {
  const delivery = await outboxOfDelivery(env, tenant.id, id).get(id);
  if (!delivery) throw noSuchDelivery(id);
  return maskedDelivery(delivery, tenant.scrub);
}

function noSuchDelivery(id: string): GatewayError {
  return new GatewayError("not_found", `There is no delivery ${JSON.stringify(id)}. Retention may have removed it.`);
}

/** The outboxes are asked first, since a hook that a device registered is known only to them. */
async function backlogOfHook({ env, tenant }: Call, id: string): Promise<HookBacklog> {
  const { hooks } = await backlogOf(env, tenant.id);
  const backlog = hooks.find(({ hookId }) => hookId === id);
  return backlog ?? { hookId: id, hookName: found(tenant.config.hooks, id, "hook").name, ...addCounts([]) };
}
