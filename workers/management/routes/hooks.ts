import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { EFFECTS } from "../../../shared/core/formats/effects.ts";
import { EVENTS, rowsOf } from "../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../shared/core/formats/format.ts";
import { hookHealth, needsOf } from "../../../shared/core/handlers/needs.ts";
import { upsert, without } from "../../../shared/protocol/config.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { HANDLER_TYPES } from "../../../shared/protocol/handler.ts";
import { HookHealthSchema, NeedSchema } from "../../../shared/protocol/health.ts";
import {
  HookInputSchema,
  HookOrderSchema,
  HookPatchSchema,
  HookViewSchema,
  SavedHookSchema,
} from "../../../shared/protocol/hook-input.ts";
import { MAX_HOOKS } from "../../../shared/protocol/limits.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, keyWith, reader } from "../access.ts";
import { editConfig, found } from "../edit.ts";
import { awaitedApproval } from "../hooks/approvals.ts";
import { newHook, patchedHook, reordered, withAdded } from "../hooks/changes.ts";
import { showHooks, showOneHook } from "../hooks/health.ts";
import { isFromSource } from "../hooks/import.ts";
import { IdempotencyHeaderSchema, idToCreate } from "../idempotency.ts";
import { created, json, NO_CONTENT, ok, route } from "../route.ts";

const HookQuerySchema = PageQuerySchema.extend({
  limit: PageQuerySchema.shape.limit.unwrap().default(MAX_HOOKS),
  event: z.string().optional(),
  source: z.string().optional(),
  needs: NeedSchema.optional().describe("Only the hooks that use this: `model`, `secret:NAME` or `mcp_server:NAME`."),
});

/** A row, with what follows from it spelt out. */
function eventView({ refusesHandlers, ...row }: EventRow): Omit<EventRow, "refusesHandlers"> & Record<string, unknown> {
  const rewrites = row.effects.flatMap((name) => (EFFECTS[name].rewrites ? [[name, EFFECTS[name].rewrites]] : []));
  const handlers = HANDLER_TYPES.filter((type) => !refusesHandlers.includes(type));
  return { ...row, rewrites: Object.fromEntries(rewrites), handlers };
}

export const hookRoutes = new OpenAPIHono()
  .openapi(
    route(keyWith("admin", "viewer", "ingest", "device"), {
      method: "get",
      path: "/v1/events",
      summary: "List the events, and what a hook can do on each",
      responses: ok(
        pageSchema(z.object({ dialect: z.string(), name: z.string(), family: z.string(), summary: z.string() })),
      ),
    }),
    (c) => c.json({ data: EVENTS.map(eventView) }),
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/hooks",
      summary: "List hooks in the order that they run",
      request: { query: HookQuerySchema },
      responses: ok(pageSchema(HookViewSchema)),
    }),
    async (c) => {
      const { tenant } = c.var.call;
      const query = c.req.valid("query");
      const hooks = tenant.config.hooks.filter(
        (hook) =>
          (query.event === undefined || rowsOf(hook).some(({ name }) => name === query.event)) &&
          (query.source === undefined || isFromSource(hook, query.source)) &&
          (query.needs === undefined || needsOf(hook, tenant.config).some((need) => need === query.needs)),
      );
      const page = pageOf(hooks, query, (hook) => hook);
      return c.json({ ...page, data: await showHooks(c.var.call, page.data) });
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks",
      summary: "Add a hook after the others",
      request: { headers: IdempotencyHeaderSchema, body: json(HookInputSchema) },
      responses: created(SavedHookSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const body = c.req.valid("json");
      const hook = { ...newHook(body, call.env), id: await idToCreate(call, "hook", c.req.valid("header")) };
      const next = await editConfig(call, `Add the hook "${hook.name}"`, (config) => ({
        ...config,
        hooks: withAdded(config.hooks, hook),
      }));
      return c.json(
        { ...(await showOneHook(call, hook, next)), awaitingApproval: await awaitedApproval(call, hook, next) },
        201,
      );
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/reorder",
      summary: "Change the order of hooks",
      request: { body: json(HookOrderSchema) },
      responses: ok(pageSchema(HookViewSchema)),
    }),
    async (c) => {
      const body = c.req.valid("json");
      const next = await editConfig(c.var.call, "Reorder hooks", (config) => ({
        ...config,
        hooks: reordered(config.hooks, body.ids),
      }));
      return c.json({ data: await showHooks(c.var.call, next.hooks, next) });
    },
  )
  .openapi(
    route(keyWith("admin", "viewer", "ingest", "device"), {
      method: "get",
      path: "/v1/hooks/health",
      summary: "List the hooks that are switched on and lack something that they need",
      responses: ok(pageSchema(HookHealthSchema)),
    }),
    (c) => {
      const { tenant } = c.var.call;
      const data = tenant.config.hooks
        .filter((hook) => !tenant.whyOff(hook))
        .map((hook) => ({
          id: hook.id,
          name: hook.name,
          event: eventText(hook.event),
          health: hookHealth(hook, tenant.config),
        }));
      return c.json({ data: data.filter(({ health }) => health.state !== "ok") });
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/hooks/{id}",
      summary: "Read a hook",
      responses: ok(HookViewSchema),
    }),
    async (c) => {
      const { call } = c.var;
      return c.json(await showOneHook(call, found(call.tenant.config.hooks, c.req.param("id"), "hook")));
    },
  )
  .openapi(
    route(admin, {
      method: "patch",
      path: "/v1/hooks/{id}",
      summary: "Change a hook",
      request: { body: json(HookPatchSchema) },
      responses: ok(SavedHookSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      const body = c.req.valid("json");
      const { name } = found(call.tenant.config.hooks, id, "hook");
      const next = await editConfig(call, `Change the hook "${name}"`, (config) => ({
        ...config,
        hooks: upsert(config.hooks, patchedHook(found(config.hooks, id, "hook"), body, call.env)),
      }));
      const hook = found(next.hooks, id, "hook");
      return c.json({
        ...(await showOneHook(call, hook, next)),
        awaitingApproval: await awaitedApproval(call, hook, next),
      });
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/hooks/{id}",
      summary: "Delete a hook",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      const { name } = found(call.tenant.config.hooks, id, "hook");
      await editConfig(call, `Delete the hook "${name}"`, (config) => ({
        ...config,
        hooks: without(config.hooks, id),
      }));
      return c.body(null, 204);
    },
  );
