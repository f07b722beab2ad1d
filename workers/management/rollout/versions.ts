import { tenantOf, type VersionInfo } from "../../../shared/platform/objects/tenant.ts";
import { diffEntries, toChange, toEntries } from "../../../shared/platform/tenancy/entries.ts";
import { type TenantConfig, VERSIONED_PARTS } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { Page } from "../../../shared/protocol/page.ts";
import type { ChangesSince, ConfigChange, Rollback, Version, VersionDiff } from "../../../shared/protocol/version.ts";
import type { Call } from "../call.ts";
import { editConfig } from "../edit.ts";
import { awaitedApprovals } from "../hooks/approvals.ts";
import { loadForRollback, needingSignature, withSignatures } from "../publishing/rollback.ts";
import { describeChanges } from "./diff.ts";
import { restored } from "./restore.ts";

/**
 * As many as the history keeps.
 * @limit Tenants: Versions of the configuration
 */
const MAX_VERSIONS = 1000;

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

/** With `item`, an entry's key, only what became of that one. */
export async function changesSince(
  { env, tenant, version }: Call,
  since: number,
  item?: string,
): Promise<ChangesSince> {
  const object = tenantOf(env, tenant.id);
  const [past, infos] = await Promise.all([
    object.configAt(since),
    object.versions({ after: since, before: version + 1, entry: item, limit: MAX_VERSIONS }),
  ]);
  if (!past) return { version, isKnown: false, changes: [], versions: [] };
  return {
    version,
    isKnown: true,
    changes: changesBetween(past, tenant.config, item),
    versions: infos.map(showVersion),
  };
}

export function changesBetween(before: TenantConfig, after: TenantConfig, item?: string): ConfigChange[] {
  const changes = diffEntries(toEntries(before), toEntries(after))
    .filter(({ key }) => item === undefined || key === item)
    .map(toChange)
    .filter(({ part }) => VERSIONED_PARTS.some((versioned) => versioned === part));
  return describeChanges(changes, after.hooks);
}

/** `signed` has the digests of the publications that were signed anew for this. */
export async function rollBack(
  call: Call,
  version: number,
  { dryRun = false, signed = [] }: { dryRun?: boolean | undefined; signed?: string[] | undefined } = {},
): Promise<Rollback> {
  const past = await tenantOf(call.env, call.tenant.id).configAt(version);
  if (!past) throw noSuchVersion(version);

  const publications = await loadForRollback(call, past, signed);

  if (dryRun) {
    const today = call.tenant.config;
    const needed = needingSignature(today, past);
    const changes = changesBetween(today, restored(today, past));
    return { version: call.version, changes, needsSigning: needed.length > 0 ? needed : undefined };
  }

  let changes: ConfigChange[] = [];
  const next = await editConfig(call, `Roll back to version ${version}`, (today) => {
    const config = withSignatures(restored(today, past), today, publications, version);
    changes = changesBetween(today, config);
    return changes.length > 0 ? config : today;
  });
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
