import { OpenAPIHono } from "@hono/zod-openapi";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { hookRefOf, outboxesOf } from "../../../shared/platform/objects/outbox.ts";
import {
  BacklogViewSchema,
  DeliverySchema,
  DeliverySummarySchema,
  HookBacklogViewSchema,
  RecoveredSchema,
  RecoverInputSchema,
  RetriedSchema,
} from "../../../shared/protocol/delivery.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { pageSchema } from "../../../shared/protocol/page.ts";
import { admin, reader } from "../access.ts";
import {
  getDelivery,
  listDeliveries,
  recoverDeliveries,
  resendDelivery,
  retryDeliveries,
  showBacklog,
  showHookBacklog,
} from "../deliveries.ts";
import { found } from "../edit.ts";
import { DeliveryListSchema, withCurrentNames } from "../filters.ts";
import { IdempotencyHeaderSchema } from "../idempotency.ts";
import { accepted, json, ok, route } from "../route.ts";

export const deliveryRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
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
      summary: "Resend every dead delivery, or those of one period or hook",
      request: { body: json(RecoverInputSchema) },
      responses: ok(RecoveredSchema),
    }),
    async (c) => c.json(await recoverDeliveries(c.var.call, c.req.valid("json"))),
  )
  .openapi(
    route(reader, {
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
      request: { headers: IdempotencyHeaderSchema },
      responses: accepted(DeliverySummarySchema),
    }),
    async (c) =>
      c.json(await resendDelivery(c.var.call, c.req.param("id"), c.req.valid("header")["idempotency-key"]), 202),
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/backlog",
      summary: "Count deliveries by hook, and show paused hooks and gaps in the feed",
      responses: ok(BacklogViewSchema),
    }),
    async (c) => c.json(await showBacklog(c.var.call)),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/pause",
      summary: "Keep a non-blocking hook's events without sending them",
      responses: ok(HookBacklogViewSchema),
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
      return c.json(await showHookBacklog(call, id));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/resume",
      summary: "End a hook's pause or backoff, and send what it has kept",
      responses: ok(HookBacklogViewSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      await Promise.all(outboxesOf(call.env, call.tenant.id).map((outbox) => outbox.resume(id)));
      return c.json(await showHookBacklog(call, id));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/retry",
      summary: "Try a hook's pending deliveries now, without waiting for their retries",
      responses: ok(RetriedSchema),
    }),
    async (c) => c.json(await retryDeliveries(c.var.call, c.req.param("id"))),
  );
