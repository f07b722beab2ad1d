import { OpenAPIHono } from "@hono/zod-openapi";
import { logOf } from "../../../shared/platform/objects/log.ts";
import {
  LivePageSchema,
  LiveQuerySchema,
  SeenSchema,
  StatsQuerySchema,
  StatsViewSchema,
  TracePageSchema,
  TraceWaitSchema,
} from "../../../shared/protocol/activity.ts";
import { TraceSchema } from "../../../shared/protocol/trace.ts";
import { ifStillAuthorized, reader } from "../access.ts";
import { followTraces, getTrace, listTraces } from "../activity.ts";
import { TraceListSchema, withCurrentNames } from "../filters.ts";
import { withHealth } from "../hooks/health.ts";
import { ok, route } from "../route.ts";

export const traceRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/traces",
      summary: "List traces, newest first",
      request: { query: TraceListSchema },
      responses: ok(TracePageSchema),
    }),
    async (c) => {
      const query = withCurrentNames(c.req.valid("query"));
      const searching = listTraces(c.env, c.var.call.tenant.config, query);
      return c.json(await ifStillAuthorized(c.req.raw, c.env, searching));
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/traces/live",
      summary: "Wait for the traces that are stored after a cursor",
      request: { query: LiveQuerySchema },
      responses: ok(LivePageSchema),
    }),
    async (c) => {
      const waiting = followTraces(c.env, c.var.call.tenant.config, c.req.valid("query"));
      return c.json(await ifStillAuthorized(c.req.raw, c.env, waiting));
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/traces/{id}",
      summary: "Read why each hook did or did not act on an event",
      request: { query: TraceWaitSchema },
      responses: ok(TraceSchema),
    }),
    async (c) => {
      const { waitMs } = c.req.valid("query");
      const waiting = getTrace(c.env, c.var.call.tenant.config, c.req.param("id"), waitMs);
      return c.json(await ifStillAuthorized(c.req.raw, c.env, waiting));
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/stats",
      summary: "Count events, blocks and failures over time, by hook and by agent",
      request: { query: StatsQuerySchema },
      responses: ok(StatsViewSchema),
    }),
    async (c) => {
      const { range, agent } = c.req.valid("query");
      const stats = await logOf(c.env, c.var.call.tenant.id).stats(range, agent);
      return c.json({ ...stats, hooks: await withHealth(c.var.call, stats.hooks) });
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/seen",
      summary: "List the last event of each tool, sender, source and hook",
      responses: ok(SeenSchema),
    }),
    async (c) => c.json(await logOf(c.env, c.var.call.tenant.id).seen()),
  );
