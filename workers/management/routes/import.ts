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
import { editConfig, withinLimits } from "../edit.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";
import { exportHooks } from "../hooks/export.ts";
import { applyImport } from "../hooks/import.ts";

export const importEndpoints: Endpoint[] = [
  endpoint({
    method: "POST",
    path: "/v1/hooks/import",
    summary: "Replace a source's hooks with those of the settings or hooks file in the body",
    query: ImportQuerySchema,
    response: ImportResultSchema,
    async handle(call, { query, request }) {
      const file = readSettingsFile(await readText(request, "The file"));
      const { project, source, dryRun } = query;
      const faults = patternFaults("project", () => project && compileProjectGlob(project));
      if (faults.length > 0) throw GatewayError.invalid(faults);

      if (dryRun) {
        const { config, result } = applyImport(call.tenant.config, file, query, call.env);
        withinLimits(config);
        return result;
      }

      let result!: ImportResult;
      await editConfig(call, `Import the source "${source}"`, (config) => {
        const applied = applyImport(config, file, query, call.env);
        result = applied.result;
        return applied.config;
      });
      return result;
    },
  }),

  endpoint({
    method: "GET",
    path: "/v1/hooks/export",
    summary: "Write the hooks as a Claude Code settings file",
    query: ExportQuerySchema,
    response: ExportSchema,
    handle: async ({ tenant }, { query }) => exportHooks(tenant.config, query.source),
  }),
];
