import { OpenAPIHono } from "@hono/zod-openapi";
import { readSettingsFile } from "../../../shared/core/formats/claude-code/import/index.ts";
import { patternFaults } from "../../../shared/core/match/faults.ts";
import { compileProjectGlob } from "../../../shared/core/match/project.ts";
import { readText } from "../../../shared/protocol/body.ts";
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
import { exportHooks } from "../hooks/export.ts";
import { applyImport } from "../hooks/import.ts";
import { ok, rawBody, route } from "../route.ts";

export const importRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/import",
      summary: "Replace a source's hooks with those of the settings or hooks file in the body",
      request: { query: ImportQuerySchema, body: rawBody("A settings or hooks file.") },
      responses: ok(ImportResultSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const query = c.req.valid("query");
      const file = readSettingsFile(await readText(c.req.raw, "The file"));
      const { project, source, dryRun } = query;
      const faults = patternFaults("project", () => project && compileProjectGlob(project));
      if (faults.length > 0) throw GatewayError.invalid(faults);

      if (dryRun) {
        const { config, result } = applyImport(call.tenant.config, file, query, call.env);
        withinLimits(config);
        return c.json(result);
      }

      let result!: ImportResult;
      await editConfig(call, `Import the source "${source}"`, (config) => {
        const applied = applyImport(config, file, query, call.env);
        result = applied.result;
        return applied.config;
      });
      return c.json(result);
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
