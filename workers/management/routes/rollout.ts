import * as z from "zod";
import { backlogOf } from "../../../shared/platform/delivery/backlog.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import { ShadowReportSchema, StatsQuerySchema } from "../../../shared/protocol/activity.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { ExplainQuerySchema, ExplanationSchema } from "../../../shared/protocol/explanation.ts";
import { PageQuerySchema, pageSchema } from "../../../shared/protocol/page.ts";
import { RollbackSchema, VersionDiffSchema, VersionSchema } from "../../../shared/protocol/version.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";
import { explainEvent } from "../rollout/explain.ts";
import { metricsText, PROMETHEUS_TYPE } from "../rollout/prometheus.ts";
import { shadowReports } from "../rollout/shadow.ts";
import { diffOfVersion, listVersions, rollBack } from "../rollout/versions.ts";

const VersionNumber = z
  .string()
  .regex(/^\d{1,15}$/, "Expected a version's number")
  .transform(Number);
const ParamsSchema = z.object({ version: VersionNumber });

export const rolloutEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/versions",
    summary: "List the versions of the configuration, newest first",
    query: PageQuerySchema.extend({ cursor: VersionNumber.optional() }),
    response: pageSchema(VersionSchema),
    handle: (call, { query }) => listVersions(call, query.cursor, query.limit),
  }),

  endpoint({
    method: "GET",
    path: "/v1/versions/{version}",
    summary: "Read what a version changed",
    response: VersionDiffSchema,
    handle: (call, { params }) => diffOfVersion(call, parseInput(ParamsSchema, params).version),
  }),

  endpoint({
    method: "POST",
    path: "/v1/versions/{version}/rollback",
    summary: "Restore the configuration as it stood at a version",
    query: z.strictObject({ dryRun: z.stringbool().optional().describe("Only report what would change.") }),
    response: RollbackSchema,
    handle: (call, { params, query }) => rollBack(call, parseInput(ParamsSchema, params).version, query),
  }),

  endpoint({
    method: "POST",
    path: "/v1/explain/{dialect}/{event}",
    summary: "Show which hooks the event in the body would run, without calling any",
    query: ExplainQuerySchema,
    response: ExplanationSchema,
    handle: (call, { params, query, request }) => explainEvent(call, params, query, request),
  }),

  endpoint({
    method: "GET",
    path: "/v1/shadow",
    summary: "Show what the hooks in shadow mode would have blocked",
    query: StatsQuerySchema,
    response: pageSchema(ShadowReportSchema),
    handle: async (call, { query }) => ({ data: await shadowReports(call, query.range) }),
  }),

  endpoint({
    method: "GET",
    path: "/v1/metrics",
    summary: "Read the tenant's metrics in Prometheus's text format",
    async handle({ env, tenant, version }) {
      const [totals, backlog] = await Promise.all([logOf(env, tenant.id).totals(), backlogOf(env, tenant.id)]);
      const text = metricsText({ tenantId: tenant.id, configVersion: version, totals, backlog });
      return new Response(text, { headers: { "content-type": PROMETHEUS_TYPE, "cache-control": "no-store" } });
    },
  }),
];
