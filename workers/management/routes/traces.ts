import { logOf } from "../../../shared/platform/objects/log.ts";
import {
  LivePageSchema,
  LiveQuerySchema,
  SeenSchema,
  StatsQuerySchema,
  StatsSchema,
  TracePageSchema,
  TraceQuerySchema,
  TraceWaitSchema,
} from "../../../shared/protocol/activity.ts";
import { TraceSchema } from "../../../shared/protocol/trace.ts";
import { followTraces, getTrace, listTraces } from "../activity.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";

export const traceEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/traces",
    summary: "List traces, newest first",
    query: TraceQuerySchema,
    aliases: { sessionId: "session", hookId: "hook" },
    response: TracePageSchema,
    handle: ({ env, tenant }, { query }) => listTraces(env, tenant.config, query),
  }),

  endpoint({
    method: "GET",
    path: "/v1/traces/live",
    summary: "Wait for the traces that are stored after a cursor",
    query: LiveQuerySchema,
    response: LivePageSchema,
    handle: ({ env, tenant }, { query }) => followTraces(env, tenant.config, query),
  }),

  endpoint({
    method: "GET",
    path: "/v1/traces/{id}",
    summary: "Read why each hook did or did not act on an event",
    query: TraceWaitSchema,
    response: TraceSchema,
    handle: ({ env, tenant }, { params, query }) => getTrace(env, tenant.config, params.id, query.waitMs),
  }),

  endpoint({
    method: "GET",
    path: "/v1/stats",
    summary: "Count events, blocks and failures over time and by hook",
    query: StatsQuerySchema,
    response: StatsSchema,
    handle: ({ env, tenant }, { query }) => logOf(env, tenant.id).stats(query.range),
  }),

  endpoint({
    method: "GET",
    path: "/v1/seen",
    summary: "List the last event of each tool, sender, source and hook",
    response: SeenSchema,
    handle: ({ env, tenant }) => logOf(env, tenant.id).seen(),
  }),
];
