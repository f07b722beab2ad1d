import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { backlogOf } from "../../../shared/platform/delivery/backlog.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import { RangeQuerySchema, ShadowReportSchema } from "../../../shared/protocol/activity.ts";
import { DigestSchema } from "../../../shared/protocol/device.ts";
import { ExplainQuerySchema, ExplanationSchema } from "../../../shared/protocol/explanation.ts";
import { PageQuerySchema, pageSchema } from "../../../shared/protocol/page.ts";
import {
  ChangesSinceSchema,
  RollbackSchema,
  VersionDiffSchema,
  VersionSchema,
} from "../../../shared/protocol/version.ts";
import { admin, reader } from "../access.ts";
import { explainEvent } from "../rollout/explain.ts";
import { metricsText, PROMETHEUS_TYPE } from "../rollout/prometheus.ts";
import { shadowReports } from "../rollout/shadow.ts";
import { changesSince, diffOfVersion, listVersions, rollBack } from "../rollout/versions.ts";
import { ok, rawBody, route } from "../route.ts";

const VersionNumber = z
  .string()
  .regex(/^\d{1,15}$/, "Expected a version's number")
  .transform(Number);
const ParamsSchema = z.object({ version: VersionNumber });
const ChangesQuerySchema = z.object({
  since: VersionNumber,
  item: z
    .string()
    .regex(
      /^(?:(?:hooks|mcpServers|sources)\/.+|hooks|settings|model|inbound)$/s,
      "Expected hooks/ID, mcpServers/NAME, sources/NAME, settings, model, inbound, or hooks for their order",
    )
    .optional()
    .describe(
      "Only this: `hooks/ID`, `mcpServers/NAME`, `sources/NAME`, `settings`, `model`, `inbound`, or `hooks` for their order.",
    ),
});

export const rolloutRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/versions",
      summary: "List the versions of the configuration, newest first",
      request: { query: PageQuerySchema.extend({ cursor: VersionNumber.optional() }) },
      responses: ok(pageSchema(VersionSchema)),
    }),
    async (c) => {
      const { cursor, limit } = c.req.valid("query");
      return c.json(await listVersions(c.var.call, cursor, limit));
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/versions/{version}",
      summary: "Read what a version changed",
      request: { params: ParamsSchema },
      responses: ok(VersionDiffSchema),
    }),
    async (c) => c.json(await diffOfVersion(c.var.call, c.req.valid("param").version)),
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/changes",
      summary: "Read what has changed since a version, and who changed it",
      request: { query: ChangesQuerySchema },
      responses: ok(ChangesSinceSchema),
    }),
    async (c) => {
      const { since, item } = c.req.valid("query");
      return c.json(await changesSince(c.var.call, since, item));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/versions/{version}/rollback",
      summary: "Restore the configuration as it stood at a version",
      request: {
        params: ParamsSchema,
        query: z.strictObject({
          dryRun: z.stringbool().optional().describe("Only report what would change."),
          signed: z
            .string()
            .transform((text) => text.split(","))
            .pipe(z.array(DigestSchema).max(100))
            .optional()
            .describe("The digests of the publications that were signed for `needsSigning`, between commas."),
        }),
      },
      responses: ok(RollbackSchema),
    }),
    async (c) => c.json(await rollBack(c.var.call, c.req.valid("param").version, c.req.valid("query"))),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/explain/{dialect}/{event}",
      summary: "Show which hooks the event in the body would run, without calling any",
      request: { query: ExplainQuerySchema, body: rawBody("The event.") },
      responses: ok(ExplanationSchema),
    }),
    async (c) => c.json(await explainEvent(c.var.call, c.req.param(), c.req.valid("query"), c.req.raw)),
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/shadow",
      summary: "Show what the hooks in shadow mode would have blocked",
      request: { query: RangeQuerySchema },
      responses: ok(pageSchema(ShadowReportSchema)),
    }),
    async (c) => c.json({ data: await shadowReports(c.var.call, c.req.valid("query").range) }),
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/metrics",
      summary: "Read the tenant's metrics in Prometheus's text format",
      responses: { 200: { description: "Success", content: { "text/plain": { schema: z.string() } } } },
    }),
    async (c) => {
      const { env, tenant, version } = c.var.call;
      const [totals, backlog] = await Promise.all([logOf(env, tenant.id).totals(), backlogOf(env, tenant.id)]);
      const text = metricsText({ tenantId: tenant.id, configVersion: version, totals, backlog });
      return c.text(text, 200, { "content-type": PROMETHEUS_TYPE });
    },
  );
