import { Argument, type Command } from "commander";
import type { Key, KeyInput, NewKey, Scope } from "../../../shared/protocol/key.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printResult, printTable, warn } from "../../base/output.ts";
import { localTime } from "../format.ts";
import { pick, subcommand } from "../options.ts";

const COLUMNS: Columns<Key> = {
  id: ({ id }) => id,
  scope: ({ scope }) => scope,
  device: ({ device }) => device,
  created: ({ createdAt }) => localTime(createdAt),
  name: ({ name }) => name,
};

export function register(program: Command): void {
  const keys = program.command("keys").description("list, create and revoke the tenant's keys");

  subcommand(keys, "list", "list keys").action(list);
  subcommand(keys, "create", "make a key, and print it once")
    .addArgument(
      new Argument("<scope>", "admin manages, ingest sends events, device runs commands").choices([
        "admin",
        "ingest",
        "device",
      ]),
    )
    .option("--device <name>", "the device that the key's events or connection belong to")
    .option("--name <label>", "a label for people")
    .action(create);
  subcommand(keys, "revoke", "revoke a key, from the next request on")
    .argument("<key>", "its id or label")
    .action(revoke);
}

async function list(options: OutputOptions): Promise<void> {
  printTable(await new Api().list("/v1/keys"), COLUMNS, options);
}

async function create(scope: Scope, { json, ...input }: OutputOptions & Omit<KeyInput, "scope">): Promise<void> {
  printNewKey(await new Api().post("/v1/keys", { json: { scope, ...input } }), { json });
}

/** Standard output holds the key alone, for `KEY=$(hookyard keys create ingest)`. */
export function printNewKey(made: NewKey, options: OutputOptions): void {
  if (!options.json) warn(`Made the ${made.scope} key ${made.id}. It is not shown again.`);
  printResult(made, options, made.key);
}

async function revoke(wanted: string, options: OutputOptions): Promise<void> {
  const api = new Api();
  const { id } = pick(await api.list("/v1/keys"), wanted, "key");
  await api.delete("/v1/keys/:id", { param: { id } });
  printResult({ id, revoked: true }, options, `Revoked the key ${id}.`);
}
