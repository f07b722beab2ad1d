import { OpenAPIHono } from "@hono/zod-openapi";
import { readHookFile } from "../../../shared/core/import/index.ts";
import { patternFaults } from "../../../shared/core/match/faults.ts";
import { compileProjectGlob } from "../../../shared/core/match/project.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readText } from "../../../shared/protocol/body.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import {
  ExportQuerySchema,
  ExportSchema,
  ImportQuerySchema,
  type ImportResult,
  ImportResultSchema,
} from "../../../shared/protocol/import.ts";
import { admin } from "../access.ts";
import { editConfig, withinLimits } from "../edit.ts";
import { awaitedApprovals } from "../hooks/approvals.ts";
import { exportHooks } from "../hooks/export.ts";
import { applyImport, sourceOf } from "../hooks/import.ts";
import { hooksAtLastImport, importSummary } from "../hooks/last-import.ts";
import { changesBetween } from "../rollout/versions.ts";
import { ok, rawBody, route } from "../route.ts";

export const importRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/import",
      summary: "Bring a source's hooks up to date with the file in the body",
      request: {
        query: ImportQuerySchema,
        body: rawBody("A settings or hooks file, a plugin's manifest, or a skill's or agent's Markdown."),
      },
      responses: ok(ImportResultSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const query = c.req.valid("query");
      const file = readHookFile(await readText(c.req.raw, "The file"), query.kind);
      const { project, source, dryRun } = query;
      const faults = patternFaults("project", () => project && compileProjectGlob(project));
      if (faults.length > 0) throw GatewayError.invalid(faults);

      const earlier = sourceOf(call.tenant.config, source);
      if (earlier?.published) {
        throw new GatewayError("conflict", `"${source}" is a policy folder. Use "hookyard apply", or another source.`);
      }
      const last =
        earlier && !earlier.baselines ? await hooksAtLastImport(tenantOf(call.env, call.tenant.id), source) : undefined;

      if (dryRun) {
        const { config, result } = applyImport(call.tenant.config, file, query, call.env, last);
        withinLimits(config);
        return c.json({ ...result, otherChanges: otherChanges(call.tenant.config, config) });
      }

      let result!: ImportResult;
      const next = await editConfig(call, importSummary(source), (config) => {
        const applied = applyImport(config, file, query, call.env, last);
        result = { ...applied.result, otherChanges: otherChanges(config, applied.config) };
        return applied.config;
      });
      const ids = new Set([...result.added, ...result.changed].map(({ id }) => id));
      const saved = next.hooks.filter(({ id }) => ids.has(id));
      return c.json({ ...result, awaitingApproval: await awaitedApprovals(call, saved, next) });
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/hooks/export",
      summary: "Write the hooks as a Claude Code settings file",
      request: { query: ExportQuerySchema },
      responses: ok(ExportSchema),
    }),
    (c) => c.json(exportHooks(c.var.call.tenant.config, c.req.valid("query").source)),
  );

/** An import can change no hook, and still change their order or switch them all on. */
function otherChanges(before: TenantConfig, after: TenantConfig): ImportResult["otherChanges"] {
  const changes = changesBetween(before, after).filter(
    ({ part, kind, fields }) => kind === "reordered" || (part === "sources" && fields.length > 0),
  );
  return changes.length > 0 ? changes : undefined;
}
