import type { Command } from "commander";
import type { Tenant } from "../../../shared/protocol/tenant.ts";
import { Api } from "../../base/api.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { type Columns, type OutputOptions, printResult, printTable, warn } from "../../base/output.ts";
import { gatewayUrl, homePath, readSavedProfile } from "../../base/profile.ts";
import { localTime } from "../format.ts";
import { namesakeWarnings, patchOf, pick, subcommand } from "../options.ts";
import { printNewKey } from "./keys.ts";

const COLUMNS: Columns<Tenant> = {
  id: ({ id }) => id,
  name: ({ name }) => name,
  created: ({ createdAt }) => localTime(createdAt),
  quotas: ({ quotas }) =>
    Object.entries(quotas)
      .map((quota) => quota.join("="))
      .join(" ") || undefined,
};

const TENANT = ["<tenant>", "the tenant's name or id"] as const;

const HELP = `
These commands need the operator token: HOOKYARD_OPERATOR_TOKEN, or else the one
that "hookyard serve" saved in its default data folder.

Example:
  hookyard tenants set acme quotas.eventsPerSecond=200 quotas.traceBytes=null`;

export function register(program: Command): void {
  const tenants = program.command("tenants").description("manage tenants, as the operator").addHelpText("after", HELP);

  subcommand(tenants, "list", "list tenants").action(list);
  subcommand(tenants, "create", "create a tenant, and print its admin key once").argument("<name>").action(create);
  subcommand(tenants, "set", "change a tenant's name or quotas")
    .argument(...TENANT)
    .argument("<field=value...>", "name, quotas.eventsPerSecond, quotas.pendingBytes or quotas.traceBytes")
    .action(change);
  subcommand(tenants, "key", "make an admin key for a tenant that has lost its own")
    .argument(...TENANT)
    .action(makeKey);
  subcommand(tenants, "delete", "delete a tenant and all its data, for good")
    .argument(...TENANT)
    .option("--yes", "confirm it")
    .action(remove);
}

async function list(options: OutputOptions): Promise<void> {
  printTable(await operatorApi().list("/v1/tenants"), COLUMNS, options);
}

async function create(name: string, options: OutputOptions): Promise<void> {
  const api = operatorApi();
  const earlier = options.json ? [] : await api.list("/v1/tenants");
  const tenant = await api.post("/v1/tenants", { json: { name } });
  if (!options.json) warn(`Created the tenant ${tenant.id}. Its admin key is not shown again.`);
  printResult(tenant, options, tenant.adminKey);
  warn(...namesakeWarnings(earlier, tenant, "tenant"));
}

async function change(wanted: string, fields: string[], options: OutputOptions): Promise<void> {
  const api = operatorApi();
  const { id } = await find(api, wanted);
  const tenant = await api.patch("/v1/tenants/:id", { param: { id }, json: patchOf(fields) });
  printResult(tenant, options, `Changed the tenant "${tenant.name}" (${tenant.id}).`);
}

async function makeKey(wanted: string, options: OutputOptions): Promise<void> {
  const api = operatorApi();
  const { id } = await find(api, wanted);
  printNewKey(await api.post("/v1/tenants/:id/keys", { param: { id }, json: { scope: "admin" } }), options);
}

async function remove(wanted: string, options: OutputOptions & { yes?: boolean }): Promise<void> {
  const api = operatorApi();
  const { id, name } = await find(api, wanted);
  if (!options.yes) throw new Error(`This would erase "${name}" (${id}) and all its data. Add --yes to go ahead.`);

  await api.delete("/v1/tenants/:id", { param: { id } });
  printResult({ id, deleted: true }, options, `Deleted the tenant "${name}" (${id}).`);
}

async function find(api: Api, wanted: string): Promise<Tenant> {
  return pick(await api.list("/v1/tenants"), wanted, "tenant");
}

function operatorApi(): Api {
  const saved = readSavedProfile();
  const url = process.env.HOOKYARD_URL ? gatewayUrl(process.env.HOOKYARD_URL) : saved?.url;
  if (url === undefined) throw new Error('No gateway is set up. Run "hookyard serve", or set HOOKYARD_URL.');

  // The saved token goes only to the gateway that saved it.
  const isOwn = saved?.savedBy === "serve" && saved.url === url;
  const key = process.env.HOOKYARD_OPERATOR_TOKEN || (isOwn && readFileIfPresent(homePath("data", "operator-token")));
  if (key) return new Api({ url, key: key.trim() });

  throw new Error(
    "Set HOOKYARD_OPERATOR_TOKEN. A local gateway keeps the token in its data folder, as operator-token.",
  );
}
