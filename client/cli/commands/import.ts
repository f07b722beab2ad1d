import { realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Command } from "commander";
import type { ImportResult } from "../../../shared/protocol/import.ts";
import { Api } from "../../base/api.ts";
import { count, findingLine, JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";
import { readInput } from "../input.ts";

interface ImportOptions extends OutputOptions {
  source?: string;
  partial?: boolean;
  project?: string;
  dryRun?: boolean;
}

export function register(program: Command): void {
  program
    .command("import")
    .description("import the hooks of a Claude Code settings or hooks file")
    .argument("<file>", "the file, or - for standard input")
    .option("--source <name>", "the set of hooks that this import replaces (default: named after the file's path)")
    .option("--partial", "import the sound hooks of a file that has faults")
    .option("--project <glob>", "run these hooks only in projects whose root matches")
    .option("--dry-run", "say what would change, and change nothing")
    .option(...JSON_OPTION)
    .action(importFile);
}

async function importFile(file: string, options: ImportOptions): Promise<void> {
  const body = await readInput(file);
  const { source = await sourceOf(file), partial, project, dryRun } = options;
  const result = await new Api().post<ImportResult>("/v1/hooks/import", body, { source, partial, project, dryRun });

  const { imported, warnings } = result;
  printResult(
    result,
    options,
    `${dryRun ? "Would import" : "Imported"} ${count(imported, "hook")} as source "${source}".`,
    ...(["added", "changed", "removed"] as const).flatMap((change) =>
      result[change].map(({ event, name }) => `  ${change.padEnd(7)}  ${event}  ${name}`),
    ),
    ...(warnings.length === 0 ? [] : [`${count(warnings.length, "warning")}:`, ...warnings.map(findingLine)]),
  );
}

/** Most of these files are called settings.json, and importing one must not replace the hooks of another. */
async function sourceOf(file: string): Promise<string> {
  if (file === "-" || !statSync(file).isFile()) {
    throw new Error("Hooks from standard input or a pipe need a name. Give one with --source.");
  }

  const { createHash } = await import("node:crypto");
  const path = realpathSync(file);
  const stem = basename(path, ".json")
    .replace(/[^\w.-]+/g, "-")
    .replace(/^\W+/, "")
    .slice(0, 64);
  return `${stem || "hooks"}-${createHash("sha256").update(path).digest("hex").slice(0, 6)}`;
}
