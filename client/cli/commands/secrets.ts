import type { Command } from "commander";
import type { Secret } from "../../../shared/protocol/secret.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printResult, printTable } from "../../base/output.ts";
import { localTime } from "../format.ts";
import { readInput } from "../input.ts";
import { subcommand } from "../options.ts";
import { askUnseen } from "../prompt.ts";

const COLUMNS: Columns<Secret> = { name: ({ name }) => name, updated: ({ updatedAt }) => localTime(updatedAt) };

export function register(program: Command): void {
  const secrets = program
    .command("secrets")
    .summary("manage the secrets that hooks send in headers")
    .description("list, set and delete the secrets that $NAME in a hook's headers reads")
    .addHelpText("after", "\nExample:\n  printenv POLICY_TOKEN | hookyard secrets set POLICY_TOKEN");

  subcommand(secrets, "list", "list the names of secrets; values cannot be read back").action(list);
  // A value among the arguments would stay in the shell's history and show in the list of processes.
  subcommand(secrets, "set", "set a secret from standard input, or ask for it")
    .argument("<name>")
    .option("--new", "refuse to replace a secret of that name")
    .action(set);
  subcommand(secrets, "delete", "delete a secret").argument("<name>").action(remove);
}

async function list({ json }: OutputOptions): Promise<void> {
  const empty = 'No secrets. "hookyard secrets set NAME" adds one.';
  printTable(await new Api().list("/v1/secrets"), COLUMNS, { json, empty });
}

async function set(name: string, options: OutputOptions & { new?: boolean }): Promise<void> {
  const api = new Api();
  const value = process.stdin.isTTY
    ? await askUnseen("Value: ")
    : new TextDecoder().decode(await readInput("-")).replace(/\r?\n$/, "");
  if (value === "") throw new Error("The secret is empty. Pipe its value to standard input.");

  printResult(
    await api.put("/v1/secrets/:name", {
      param: { name },
      json: { value },
      headers: options.new ? { "if-none-match": "*" } : {},
    }),
    options,
    `Set the secret ${name}.`,
  );
}

async function remove(name: string, options: OutputOptions): Promise<void> {
  const api = new Api();
  await api.delete("/v1/secrets/:name", { param: { name } });
  const hooks = await api.list("/v1/hooks", { query: { needs: `secret:${name}` } });

  const neededBy = hooks.map((hook) => hook.name);
  const warning = neededBy.length > 0 ? [`These hooks still need it: ${neededBy.join(", ")}`] : [];
  printResult({ name, deleted: true, neededBy }, options, `Deleted the secret ${name}.`, ...warning);
}
