import type { Command } from "commander";
import type { PackResult, PackView } from "../../../shared/protocol/pack.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printResult, printTable } from "../../base/output.ts";
import { subcommand } from "../options.ts";

const COLUMNS: Columns<PackView> = {
  name: ({ name }) => name,
  state: ({ added, upToDate }) => (!added ? "not added" : upToDate ? "added" : "can be updated"),
  summary: ({ summary }) => summary,
};

export function register(program: Command): void {
  const packs = program
    .command("packs")
    .description("add ready-made rules")
    .addHelpText("after", "\nExample:\n  hookyard packs add starter");

  subcommand(packs, "list", "list the packs").action(list);
  subcommand(packs, "add", "add a pack's hooks, or update them and keep your changes").argument("<name>").action(add);
  subcommand(packs, "remove", "delete a pack's hooks").argument("<name>").action(remove);
}

async function list({ json }: OutputOptions): Promise<void> {
  printTable(await new Api().list("/v1/packs"), COLUMNS, { json, empty: "There are no packs." });
}

async function add(name: string, options: OutputOptions): Promise<void> {
  const result = await new Api().post("/v1/packs/:name", { param: { name } });
  const changes = changesIn(result);
  const text = changes ? `${changes} "hookyard hooks" lists them.` : `The pack ${name} is up to date.`;
  printResult(result, options, text);
}

async function remove(name: string, options: OutputOptions): Promise<void> {
  const result = await new Api().delete("/v1/packs/:name", { param: { name } });
  printResult(result, options, changesIn(result) ?? `The pack ${name} was not added.`);
}

function changesIn(result: PackResult): string | undefined {
  const counts = (["added", "updated", "removed"] as const)
    .filter((change) => result[change].length > 0)
    .map((change) => `${result[change].length} ${change}`);
  return counts.length > 0 ? `Hooks of the pack ${result.name}: ${counts.join(", ")}.` : undefined;
}
