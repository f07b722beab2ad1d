import type { Agent } from "../../agents/agent.ts";
import { installManaged } from "../../agents/script/managed-setup.ts";
import { Api } from "../../base/api.ts";
import type { ConnectionRef } from "../../base/connections.ts";
import { type OutputOptions, printResult, warn } from "../../base/output.ts";
import { currentProfile, readSavedProfile } from "../../base/profile.ts";
import { askForKey } from "../prompt.ts";

/** It makes no key and starts no device: each user's `join` does that. */
export async function manage(agents: readonly Agent[], options: OutputOptions & { url?: string }): Promise<void> {
  const required = await tenantInUse(options.url);
  const results = agents.map(({ wiring }) => installManaged(wiring, required));
  const warnings = results.flatMap((result) => result.warnings);

  warn(...warnings.map((warning) => `note: ${warning}`));
  printResult(
    { agents: agents.map(({ name }) => name), url: required?.url, tenantId: required?.tenantId, warnings },
    options,
    ...results.flatMap(({ lines }) => lines),
    required
      ? `Each user is blocked until they have joined the tenant "${required.name}" at ${required.url}.`
      : "Each user is blocked until they have joined a tenant. To require yours, add --url and give any of its keys.",
  );
}

async function tenantInUse(address: string | undefined): Promise<(ConnectionRef & { name: string }) | undefined> {
  if (address === undefined && !process.env.HOOKYARD_KEY && !readSavedProfile()) return undefined;
  const profile = address === undefined ? currentProfile() : await askForKey(address);
  const { tenant } = await new Api(profile).get("/v1/whoami");
  return { url: profile.url, tenantId: tenant.id, name: tenant.name };
}
