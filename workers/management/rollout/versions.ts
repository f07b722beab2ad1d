import { tenantOf, type VersionInfo } from "../../../shared/platform/objects/tenant.ts";
import { diffEntries, toChange, toEntries } from "../../../shared/platform/tenancy/entries.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { Page } from "../../../shared/protocol/page.ts";
import type { ConfigChange, Rollback, Version, VersionDiff } from "../../../shared/protocol/version.ts";
import type { Call } from "../call.ts";
import { editConfig } from "../edit.ts";
import { awaitedApprovals } from "../hooks/approvals.ts";
import { describeChanges } from "./diff.ts";
import { restored } from "./restore.ts";

/** Newest first. */
export async function listVersions(call: Call, before: number | undefined, limit: number): Promise<Page<Version>> {
  const infos = await tenantOf(call.env, call.tenant.id).versions({ before, limit: limit + 1 });
  const data = infos.slice(0, limit).map(showVersion);
  return { data, nextCursor: infos.length > limit ? String(data.at(-1)?.version) : undefined };
}

export async function diffOfVersion({ env, tenant }: Call, version: number): Promise<VersionDiff> {
  const stored = await tenantOf(env, tenant.id).changesOf(version);
  if (!stored) throw noSuchVersion(version);
  return { ...showVersion(stored), changes: describeChanges(stored.changes, tenant.config.hooks) };
}

export async function rollBack(call: Call, version: number, { dryRun = false } = {}): Promise<Rollback> {
  const past = await tenantOf(call.env, call.tenant.id).configAt(version);
  if (!past) throw noSuchVersion(version);

  let changes: ConfigChange[] = [];
  const edit = (today: TenantConfig): TenantConfig => {
    const next = restored(today, past);
    changes = describeChanges(diffEntries(toEntries(today), toEntries(next)).map(toChange), next.hooks);
    return changes.length > 0 ? next : today;
  };

  if (dryRun) {
    edit(call.tenant.config);
    return { version: call.version, changes };
  }

  const next = await editConfig(call, `Roll back to version ${version}`, edit);
  const ids = new Set(changes.map(({ id }) => id));
  const saved = next.hooks.filter(({ id }) => ids.has(id));
  return { version: call.version, changes, awaitingApproval: await awaitedApprovals(call, saved, next) };
}

function showVersion({ version, at, keyId, keyName, summary }: VersionInfo): Version {
  return { version, at, keyId, keyName, summary };
}

function noSuchVersion(version: number): GatewayError {
  return new GatewayError("not_found", `There is no version ${version}. GET /v1/versions lists those that are kept.`);
}
