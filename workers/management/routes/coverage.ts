import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { callObject } from "../../../shared/platform/call-object.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import {
  CoverageCountsSchema,
  CoverageQuerySchema,
  type Machine,
  MachineSchema,
} from "../../../shared/protocol/coverage.ts";
import { pageFrom } from "../../../shared/protocol/page.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { reader } from "../access.ts";
import type { Call } from "../call.ts";
import { ok, route } from "../route.ts";

/** Machines are listed without their last events if the log is stuck. */
const LOG_WAIT_MS = 2000;

export const coverageRoutes = new OpenAPIHono().openapi(
  route(reader, {
    method: "get",
    path: "/v1/coverage",
    summary: "Count the machines in each state, and list their coverage",
    description: "It asks no device's own object, so for a large fleet it is much faster than `GET /v1/devices`.",
    request: { query: CoverageQuerySchema },
    responses: ok(
      z.object({ counts: CoverageCountsSchema, data: z.array(MachineSchema), nextCursor: z.string().optional() }),
    ),
  }),
  async (c) => {
    const { call } = c.var;
    const query = c.req.valid("query");
    const { counts, machines } = await tenantOf(call.env, call.tenant.id).coverage({
      ...query,
      limit: query.limit + 1,
    });
    const page = pageFrom(machines, query.limit, ({ name }) => name);
    return c.json({ counts, ...page, data: await withLastEvents(call, page.data) });
  },
);

export async function readMachines(call: Call, names: string[]): Promise<Machine[]> {
  return withLastEvents(call, await tenantOf(call.env, call.tenant.id).machines(names));
}

async function withLastEvents({ env, tenant }: Call, machines: Machine[]): Promise<Machine[]> {
  const names = machines.map(({ name }) => name);
  const seen = await callObject(() => logOf(env, tenant.id).lastEvents(names), {
    deadlineAtMs: Date.now() + LOG_WAIT_MS,
  }).catch((error: unknown) => logFailure("device.last_events_unknown", { tenantId: tenant.id }, error));

  const lastEvents = new Map((seen || []).map(({ name, ...lastEvent }) => [name, lastEvent]));
  return machines.map((machine) => ({ ...machine, lastEvent: lastEvents.get(machine.name) }));
}
