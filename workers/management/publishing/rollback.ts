import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { publicationOf } from "../../../shared/protocol/hook.ts";
import type { Rollback } from "../../../shared/protocol/version.ts";
import type { Call } from "../call.ts";
import {
  loadPublication,
  nextPublication,
  publishedAs,
  publishedFolders,
  type StoredPublication,
  withPublication,
} from "./folders.ts";
import { isPublisher, publishingOf } from "./publishers.ts";

/** The publications of `past` that machines would refuse today, each with what a new signature of it has to say. */
export function needingSignature(today: TenantConfig, past: TenantConfig): NonNullable<Rollback["needsSigning"]> {
  return returning(today, past).flatMap(({ name, digest, sequence, publisher }) => {
    const oldest = publishingOf(today).folders.find(({ id }) => id === name)?.oldest ?? 0;
    return sequence >= oldest && isPublisher(today, publisher) ? [] : { digest, ...nextPublication(today, name) };
  });
}

/** Loads the new signatures. Throws if the files of a version that would return have been forgotten. */
export async function loadForRollback(call: Call, past: TenantConfig, signed: string[]): Promise<StoredPublication[]> {
  await Promise.all(returning(call.tenant.config, past).map(({ digest }) => loadPublication(call, digest)));
  return Promise.all(signed.map((digest) => loadPublication(call, digest)));
}

/** A restored configuration in which every publication is one that machines will take. */
export function withSignatures(
  restored: TenantConfig,
  today: TenantConfig,
  signed: StoredPublication[],
  version: number,
): TenantConfig {
  return needingSignature(today, restored).reduce((config, { name }) => {
    const publication = signed.find((each) => each.name === name);
    if (publication) return withPublication(config, publication, { ...today, publishing: config.publishing });
    const advice = `Run "hookyard rollback ${version}" where a publisher's key is.`;
    throw new GatewayError("conflict", `Machines take that version of "${name}" only with a new signature. ${advice}`);
  }, restored);
}

/** The publications that would come back, of the folders that run something on machines. */
function returning(today: TenantConfig, past: TenantConfig): ReturnType<typeof publishedFolders> {
  const used = new Set(past.hooks.map((hook) => publicationOf(hook)?.digest));
  return publishedFolders(past).filter(
    ({ name, digest }) => used.has(digest) && digest !== publishedAs(today, name)?.digest,
  );
}
