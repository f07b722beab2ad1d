import { checkHook } from "../../../shared/core/policy/hooks.ts";
import { commandOf } from "../../../shared/core/policy/published.ts";
import { filesOf } from "../../../shared/platform/objects/files.ts";
import { type Published, type TenantConfig, upsert } from "../../../shared/protocol/config.ts";
import { type Finding, GatewayError } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import {
  type FolderRequest,
  type FolderResult,
  type Publication,
  piecesIn,
  readPublication,
} from "../../../shared/protocol/publication.ts";
import { signerOf } from "../../../shared/protocol/publisher.ts";
import type { NextPublication } from "../../../shared/protocol/version.ts";
import type { Call } from "../call.ts";
import { applyImport, isFromSource, sourceOf } from "../hooks/import.ts";
import { isPublisher, notAPublisher, publishingOf } from "./publishers.ts";

/** A publication whose signature fits, and whose files are all stored. */
export type StoredPublication = Publication & Published;

export async function loadPublication({ env, tenant }: Call, digest: string): Promise<StoredPublication> {
  const files = filesOf(env, tenant.id);
  const [bytes] = await files.read([digest]);
  const publication = bytes && readPublication(bytes);
  if (publication && (await files.missing([digest, ...piecesIn(publication)])).length === 0) {
    const publisher = signerOf(publication, tenant.id);
    if (publisher) return { ...publication, digest, publisher };
    throw GatewayError.invalid([{ path: "publication", message: "Its signature does not fit it and this tenant" }]);
  }
  throw new GatewayError("conflict", "The gateway does not have all of that version's files. Apply its folder again.");
}

export function publishedFolders({ sources }: TenantConfig): (Published & { name: string })[] {
  return sources.flatMap(({ id, published }) => (published ? { name: id, ...published } : []));
}

export function publishedAs(config: TenantConfig, name: string): Published | undefined {
  return config.sources.find(({ id }) => id === name)?.published;
}

/** A new publication lets machines go back to the one that it replaces, and to none before that. */
export function nextPublication(config: TenantConfig, name: string): NextPublication {
  const last = publishingOf(config).folders.find(({ id }) => id === name);
  const sequence = (last?.sequence ?? 0) + 1;
  return { name, sequence, oldest: publishedAs(config, name)?.sequence ?? sequence };
}

/** The folder's hooks in the place of those that it had. Without a publication, as a dry run shows them. */
export function withFolder(
  config: TenantConfig,
  name: string,
  { hooks, policy }: FolderRequest,
  env: Call["env"],
): Pick<FolderResult, "warnings"> & { config: TenantConfig } {
  const published = publishedAs(config, name);
  if (!published && sourceOf(config, name)) {
    throw new GatewayError("conflict", `Hooks were imported as "${name}". Give the folder another name with --name.`);
  }
  const faults = hooks.flatMap(({ path, definition }): Finding[] =>
    definition.handler.type === "callback"
      ? [{ path, message: "A callback cannot be published" }]
      : checkHook(definition).map(({ message }) => ({ path, message })),
  );
  if (faults.length > 0) throw GatewayError.invalid(faults);

  const file = { hooks, policy, warnings: [], faults: [], usable: true };
  const applied = applyImport(config, file, { source: name, partial: false, overwrite: true, dryRun: false }, env);
  // The warning about a plugin's hooks that run twice is for those who import one that they have installed.
  const warnings = applied.result.warnings.filter(({ path }) => path !== "hooks");
  return { config: pointingAt(applied.config, name, published), warnings };
}

/** Puts a publication in force for the hooks that its folder has in `config`. `today` is what is in force so far. */
export function withPublication(
  config: TenantConfig,
  publication: StoredPublication,
  today: TenantConfig,
): TenantConfig {
  const { name, digest, sequence, oldest, publisher, commands } = publication;
  const signedCommands = new Set(commands);
  for (const hook of config.hooks.filter((each) => isFromSource(each, name))) {
    const command = commandOf(hook);
    if (command && !signedCommands.has(command)) {
      throw GatewayError.invalid([{ path: "publication", message: `It does not cover the hook "${hook.name}"` }]);
    }
  }

  const next = pointingAt(config, name, { digest, sequence, publisher });
  if (digest === publishedAs(today, name)?.digest) return next;
  if (!isPublisher(today, publisher)) throw notAPublisher(today, publisher);
  const expected = nextPublication(today, name);
  if (sequence !== expected.sequence || oldest !== expected.oldest) {
    throw new GatewayError("conflict", `Someone else has published "${name}" meanwhile. Try again.`);
  }

  const publishing = publishingOf(today);
  const floor = Math.max(oldest, publishing.folders.find(({ id }) => id === name)?.oldest ?? 0);
  const folders = upsert(publishing.folders, { id: name, sequence, oldest: floor });
  return { ...next, publishing: { ...publishing, folders } };
}

function pointingAt(config: TenantConfig, name: string, published: Published | undefined): TenantConfig {
  const point = (hook: StoredHook): StoredHook => {
    if (hook.origin.kind !== "import" || hook.origin.source !== name) return hook;
    return { ...hook, origin: { ...hook.origin, folder: true, publication: commandOf(hook) && published?.digest } };
  };
  const sources = config.sources.map((source) => (source.id === name ? { ...source, published } : source));
  return { ...config, sources, hooks: config.hooks.map(point) };
}
