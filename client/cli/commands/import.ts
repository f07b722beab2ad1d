import { realpathSync, statSync } from "node:fs";
import { basename, resolve, sep } from "node:path";
import type { Command } from "commander";
import type { MarkdownKind } from "../../../shared/protocol/import.ts";
import { Api } from "../../base/api.ts";
import { count, findingLine, JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";
import { approvalLines } from "../approvals.ts";
import { changeLines } from "../change-lines.ts";
import { withBundledSources } from "../code/source-files.ts";
import { collect, readInput } from "../input.ts";
import { optionValues } from "../plugin-options.ts";

interface ImportOptions extends OutputOptions {
  source?: string;
  partial?: boolean;
  project?: string;
  kind?: MarkdownKind;
  option?: string[];
  overwrite?: boolean;
  dryRun?: boolean;
}

const EXAMPLES = `
Examples:
  hookyard import settings.json --source shop --project shop
  hookyard import hooks/hooks.json --option mode=strict
  echo '{"hooks":{}}' | hookyard import - --source shop    # removes the source`;

export function register(program: Command): void {
  program
    .command("import")
    .summary("import the hooks of a settings file, plugin, skill or agent")
    .description(
      "import the hooks of a Claude Code settings file, plugin, skill or agent, or of Codex's hooks.json or config.toml",
    )
    .argument("<file>", "the file, or - for standard input")
    .option("--source <name>", "the set of hooks that this import replaces (default: named after the file's path)")
    .option("--partial", "import the sound hooks of a file that has faults")
    .option("--project <glob>", "run these hooks only in projects whose root matches")
    .option("--kind <kind>", "skill or agent, for a Markdown file whose path does not tell")
    .option("--option <key=value>", "a value for one of a plugin's options; can be repeated", collect)
    .option("--overwrite", "also undo what was changed in Hookyard since the last import")
    .option("--dry-run", "say what would change, and change nothing")
    .option(...JSON_OPTION)
    .addHelpText("after", EXAMPLES)
    .action(importFile);
}

async function importFile(file: string, options: ImportOptions): Promise<void> {
  const body = await withBundledSources(await readInput(file), file);
  const { source = await sourceOf(file), kind = kindOf(file), partial, project, overwrite, dryRun } = options;
  const { CONVENTIONS } = await import("../../agents/index.ts");
  const query = {
    source,
    kind,
    project,
    partial: partial?.toString(),
    overwrite: overwrite?.toString(),
    dryRun: dryRun?.toString(),
    options: options.option && JSON.stringify(optionValues(options.option)),
    userConfig: file === "-" ? undefined : JSON.stringify(CONVENTIONS.options.declaredBeside(file)),
  };
  const result = await new Api().post("/v1/hooks/import", { query, body });

  const { imported, warnings, awaitingApproval = [] } = result;
  printResult(
    result,
    options,
    `${dryRun ? "Would import" : "Imported"} ${count(imported, "hook")} as source "${source}".`,
    ...(["added", "changed", "kept", "removed"] as const).flatMap((change) =>
      result[change].map(
        ({ event, name, fields }) =>
          `  ${change.padEnd(7)}  ${event}  ${name}${fields ? ` (${fields.join(", ")})` : ""}`,
      ),
    ),
    ...(result.otherChanges ?? []).flatMap(changeLines),
    ...(warnings.length === 0 ? [] : [`${count(warnings.length, "warning")}:`, ...warnings.map(findingLine)]),
    ...awaitingApproval.flatMap(approvalLines),
  );
}

/** Claude Code tells a skill from an agent by where its file lies. */
function kindOf(file: string): MarkdownKind | undefined {
  if (!/\.md$/i.test(file)) return undefined;
  if (/^skill\.md$/i.test(basename(file))) return "skill";
  const folder = resolve(file)
    .split(sep)
    .findLast((name) => name === "agents" || name === "commands");
  return folder && (folder === "agents" ? "agent" : "skill");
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
