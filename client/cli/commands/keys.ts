import { Argument, type Command, InvalidArgumentError } from "commander";
import type { Key, KeyInput, NewKey, Scope } from "../../../shared/protocol/key.ts";
import { hasExpired } from "../../../shared/protocol/key-format.ts";
import { ageInMs } from "../../../shared/util/age.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printResult, printTable, warn } from "../../base/output.ts";
import { localTime } from "../format.ts";
import { pick, subcommand } from "../options.ts";

const COLUMNS: Columns<Key> = {
  id: ({ id }) => id,
  scope: ({ scope }) => scope,
  device: ({ device }) => device,
  created: ({ createdAt }) => localTime(createdAt),
  "last used": ({ lastUsedAt }) => lastUsedAt && localTime(lastUsedAt),
  expires: (key) => (hasExpired(key, Date.now()) ? "expired" : key.expiresAt && localTime(key.expiresAt)),
  "made by": ({ createdBy }) => createdBy,
  name: ({ name }) => name,
};

export function register(program: Command): void {
  const keys = program.command("keys").description("list, create and revoke the tenant's keys");

  subcommand(keys, "list", "list keys")
    .option("--made-by <key>", "only what this key made, at any remove, even if it is revoked")
    .action(list);
  subcommand(keys, "create", "make a key, and print it once")
    .addArgument(
      new Argument("<scope>", "admin manages, viewer reads, ingest sends events, device runs commands").choices([
        "admin",
        "viewer",
        "ingest",
        "device",
      ]),
    )
    .option("--device <name>", "the device that the key's events or connection belong to")
    .option("--name <label>", "a label for people")
    .option("--expires <age>", "how long it works, such as 12h or 90d (default: until it is revoked)", timeAfter)
    .action(create);
  subcommand(keys, "revoke", "revoke a key, from the next request on")
    .argument("<key>", "its id or label")
    .option(
      "--with-made",
      "also revoke what it made, at any remove, but for the key that you use; it may be revoked already",
    )
    .action(revoke);
}

function timeAfter(age: string): string {
  const time = new Date(Date.now() + (ageInMs(age) || Number.NaN));
  if (Number.isNaN(time.getTime())) throw new InvalidArgumentError("Use a number and a unit, such as 12h or 90d.");
  return time.toISOString();
}

async function list({ madeBy, ...options }: OutputOptions & { madeBy?: string }): Promise<void> {
  const api = new Api();
  const createdBy = madeBy && (await makerId(api, madeBy));
  printTable(await api.list("/v1/keys", { query: { createdBy } }), COLUMNS, {
    ...options,
    empty: "It made no key that is left.",
  });
}

/** A key that was revoked has lost its label, and is known only by its id. */
async function makerId(api: Api, wanted: string): Promise<string> {
  return /^(?:[a-z]+_[0-9a-f]{28}|operator)$/.test(wanted)
    ? wanted
    : pick(await api.list("/v1/keys"), wanted, "key").id;
}

async function create(
  scope: Scope,
  options: OutputOptions & Pick<KeyInput, "device" | "name"> & { expires?: string },
): Promise<void> {
  const { json, expires: expiresAt, ...input } = options;
  printNewKey(await new Api().post("/v1/keys", { json: { scope, expiresAt, ...input } }), { json });
}

/** Standard output holds the key alone, for `KEY=$(hookyard keys create ingest)`. */
export function printNewKey(made: NewKey, options: OutputOptions): void {
  if (!options.json) warn(`Made the ${made.scope} key ${made.id}. It is not shown again.`);
  printResult(made, options, made.key);
}

async function revoke(wanted: string, { withMade, ...options }: OutputOptions & { withMade?: boolean }): Promise<void> {
  const api = new Api();
  if (withMade) return revokeWithMade(api, await makerId(api, wanted), options);

  const { id } = pick(await api.list("/v1/keys"), wanted, "key");
  // Asked first, since the key may be the one that asks.
  const made = await api.list("/v1/keys", { query: { createdBy: id } });
  await api.delete("/v1/keys/:id", { param: { id } });
  printResult({ id, revoked: true }, options, `Revoked the key ${id}.`);
  if (made.length > 0 && !options.json) {
    warn(
      `Keys that it made still work. See "hookyard keys list --made-by ${id}", and end them with "hookyard keys revoke ${id} --with-made".`,
    );
  }
}

/** The key goes first, so that it can make no more. */
async function revokeWithMade(api: Api, id: string, options: OutputOptions): Promise<void> {
  const [{ key: own }, keys] = await Promise.all([api.get("/v1/whoami"), api.list("/v1/keys")]);
  if (own.id === id)
    throw new Error("This is the key that you use. Make another admin key, and revoke this one with that.");

  if (keys.some((key) => key.id === id)) await api.delete("/v1/keys/:id", { param: { id } });
  const { revoked: made } = await api.post("/v1/keys/:id/revoke-made", { param: { id } });
  printResult(
    { id, revoked: true, made },
    options,
    `The key ${id} is revoked, and so are ${made.length} that it made.`,
  );
}
