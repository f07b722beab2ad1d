import type { Command } from "commander";
import type { Settings } from "../../../shared/protocol/config.ts";
import { DEFAULT_RETENTION_DAYS } from "../../../shared/protocol/limits.ts";
import { Api } from "../../base/api.ts";
import { type OutputOptions, printResult } from "../../base/output.ts";
import { fieldLines } from "../format.ts";
import { patchOf, subcommand } from "../options.ts";

const EXAMPLES = `
Examples:
  hookyard settings set disableAllHooks=true
  hookyard settings set retention.days=1 retention.payloads=false
  hookyard settings set 'allowedHttpHookUrls=["https://*.example.com/*"]'`;

export function register(program: Command): void {
  const settings = program.command("settings").description("show and change the tenant's settings");
  settings.addHelpText("after", EXAMPLES);

  subcommand(settings, "list", "show the settings").action(async (options: OutputOptions) =>
    show(await new Api().get("/v1/settings"), options),
  );
  subcommand(settings, "set", "change settings")
    .argument("<name=value...>", "null restores a default")
    .action(async (changes: string[], options: OutputOptions) =>
      show(await new Api().patch("/v1/settings", { json: patchOf(changes) }), options),
    );
}

function show(settings: Settings, options: OutputOptions): void {
  const text = (value: unknown, fallback: unknown): string => JSON.stringify(value) ?? `${fallback} (default)`;
  const lines = fieldLines({
    disableAllHooks: text(settings.disableAllHooks, false),
    judge: text(settings.judge, "device"),
    allowedHttpHookUrls: text(settings.allowedHttpHookUrls, "any"),
    httpHookAllowedEnvVars: text(settings.httpHookAllowedEnvVars, "any"),
    "retention.days": text(settings.retention?.days, DEFAULT_RETENTION_DAYS),
    "retention.payloads": text(settings.retention?.payloads, true),
  });
  printResult(settings, options, ...lines);
}
