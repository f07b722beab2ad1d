import { isDeepStrictEqual } from "node:util";
import { duplicateKey } from "../../../shared/core/formats/claude-code/import/duplicates.ts";
import { pathInFile } from "../../../shared/core/formats/claude-code/import/handler.ts";
import type { ImportedHook, SettingsFile } from "../../../shared/core/formats/claude-code/import/index.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { type TenantConfig, upsert, without } from "../../../shared/protocol/config.ts";
import { type Finding, GatewayError } from "../../../shared/protocol/errors.ts";
import { usesPluginRoot } from "../../../shared/protocol/handler.ts";
import { type HookDefinition, HookDefinitionSchema, type StoredHook } from "../../../shared/protocol/hook.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import type { HookChange, ImportQuery, ImportResult } from "../../../shared/protocol/import.ts";
import { cached } from "../../../shared/util/cached.ts";
import { requestFaults, withSecretsOf } from "./changes.ts";

const DEFINITION_FIELDS = HookDefinitionSchema.keyof().options;

/** From closest to loosest: how a hook in the file is known again, so that it keeps its id and its history. */
const LIKENESSES: ((hook: HookDefinition) => unknown[])[] = [
  (hook) => [hook.event, duplicateKey(hook) ?? hook.handler, hook.matcher, hook.if],
  (hook) => [hook.event, duplicateKey({ ...hook, if: undefined }) ?? hook.handler],
  (hook) => [hook.event, hook.handler.type, hook.name],
];

export function isFromSource({ origin }: Pick<StoredHook, "origin">, source: string): boolean {
  return origin.kind === "import" && origin.source === source;
}

/** The configuration with a source's hooks replaced by a file's. Throws a 422 that lists every fault. */
export function applyImport(
  config: TenantConfig,
  file: SettingsFile,
  query: ImportQuery,
  env: Env,
): { config: TenantConfig; result: ImportResult } {
  const { source, partial, project } = query;
  const before = config.hooks.filter((hook) => isFromSource(hook, source));
  const earlier = pairWithEarlier(file.hooks, before);

  const faults = [...file.faults];
  if (file.saysNothing && before.length > 0) {
    const message = `The file has no "hooks" key. To remove the hooks of "${source}", import {"hooks": {}}`;
    throw GatewayError.invalid([{ path: "hooks", message }]);
  }
  const warnings = [...file.warnings, ...pluginWarning(file)];
  const after: StoredHook[] = [];
  const doubled = doubleFinder(config.hooks.filter((hook) => !isFromSource(hook, source)));
  for (const imported of file.hooks) {
    const { path, definition } = imported;
    const origin = { kind: "import", source, path } as const;
    const hook = storedHook({ ...definition, ...(project && { project }), origin }, earlier.get(imported));

    const own = requestFaults(hook, env).map((fault) => ({ ...fault, path: pathInFile(path, fault.path) }));
    faults.push(...own);
    if (own.length === 0) after.push(hook);
    warnings.push(...doubled(hook, path));
  }
  if (!file.usable || (faults.length > 0 && !partial)) throw GatewayError.invalid(faults);

  warnings.push(...faults.map(({ path, message }) => ({ path, message: `Left out. ${message}` })));
  const sources =
    after.length === 0 ? without(config.sources, source) : upsert(config.sources, { id: source, ...file.policy });
  return {
    config: { ...config, sources, hooks: replaceInPlace(config.hooks, before, after) },
    result: { imported: after.length, warnings, source, ...changesBetween(before, after, query) },
  };
}

function pairWithEarlier(hooks: readonly ImportedHook[], before: readonly StoredHook[]): Map<ImportedHook, StoredHook> {
  const pairs = new Map<ImportedHook, StoredHook>();
  const unpaired = new Set(before);

  for (const likeness of LIKENESSES) {
    const candidates = new Map<string, StoredHook[]>();
    for (const hook of unpaired) cached(candidates, JSON.stringify(likeness(hook)), () => []).push(hook);
    for (const hook of hooks.filter((hook) => !pairs.has(hook))) {
      const match = candidates.get(JSON.stringify(likeness(hook.definition)))?.shift();
      if (match && unpaired.delete(match)) pairs.set(hook, match);
    }
  }
  return pairs;
}

function storedHook(hook: Omit<StoredHook, "id">, earlier: StoredHook | undefined): StoredHook {
  if (!earlier) return { ...hook, id: newId("hook") };

  // A file is no place for a signing secret, so one that was set through the API outlives the next import.
  const { handler } = hook;
  const signed =
    handler.type === "http" && earlier.handler.type === "http" && handler.url === earlier.handler.url
      ? { ...handler, secret: handler.secret ?? earlier.handler.secret }
      : handler;
  const next = withSecretsOf(earlier, { ...hook, handler: signed, id: earlier.id });
  return changedFields(earlier, next).length === 0 ? { ...earlier, origin: hook.origin } : next;
}

/** A device cannot see which plugins a session has loaded, and skipping a hook on a guess could open a gate. */
function pluginWarning({ hooks }: SettingsFile): Finding[] {
  const message =
    "These are a plugin's hooks. Wherever Claude Code has that plugin enabled, each runs twice: there and through Hookyard. Disable the plugin, or do not import it.";
  return hooks.some(({ definition }) => usesPluginRoot(definition.handler)) ? [{ path: "hooks", message }] : [];
}

/** Warns of a hook that the tenant has already, from elsewhere. Sources add together, so it would run twice. */
function doubleFinder(others: readonly StoredHook[]): (hook: StoredHook, path: string) => Finding[] {
  const keyOf = (hook: StoredHook): string =>
    JSON.stringify([hook.event, hook.matcher, hook.project, duplicateKey(hook) ?? hook.handler]);
  const byKey = new Map(others.filter(({ enabled }) => enabled !== false).map((hook) => [keyOf(hook), hook]));

  return (hook, path) => {
    const other = byKey.get(keyOf(hook));
    const where = other?.origin.kind === "import" ? ` of the source "${other.origin.source}"` : "";
    return other ? [{ path, message: `The hook "${other.name}"${where} does the same, and both will run.` }] : [];
  };
}

/** The hooks that stay keep their places among the tenant's others, and new ones join their neighbours in the file. */
function replaceInPlace(all: readonly StoredHook[], before: readonly StoredHook[], after: StoredHook[]): StoredHook[] {
  const oldIds = new Set(before.map(({ id }) => id));
  const staying = after.flatMap(({ id }, index) => (oldIds.has(id) ? [{ id, index }] : []));
  const places = new Set((staying.length > 0 ? staying : before.slice(0, 1)).map(({ id }) => id));
  if (places.size === 0) return [...all, ...after];

  const starts = [0, ...staying.slice(1).map(({ index }) => index)];
  const runs = starts.map((start, run) => after.slice(start, starts[run + 1]));
  return all.flatMap((hook) => {
    if (places.has(hook.id)) return runs.shift() ?? [];
    return oldIds.has(hook.id) ? [] : hook;
  });
}

function changesBetween(
  before: readonly StoredHook[],
  after: readonly StoredHook[],
  { dryRun }: ImportQuery,
): Pick<ImportResult, "added" | "changed" | "removed"> {
  const earlier = new Map(before.map((hook) => [hook.id, hook]));
  const kept = new Set(after.map(({ id }) => id));
  const describe = ({ id, name, event }: StoredHook): HookChange => ({ id, name, event });

  return {
    added: after
      .filter(({ id }) => !earlier.has(id))
      .map((hook) => ({ ...describe(hook), ...(dryRun && { id: undefined }) })),
    changed: after.flatMap((hook) => {
      const fields = changedFields(earlier.get(hook.id) ?? hook, hook);
      return fields.length > 0 ? [{ ...describe(hook), fields }] : [];
    }),
    removed: before.filter(({ id }) => !kept.has(id)).map(describe),
  };
}

function changedFields(before: HookDefinition, after: HookDefinition): string[] {
  // Through JSON, so that a member which is `undefined` equals one that is missing.
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return DEFINITION_FIELDS.filter((field) => !isDeepStrictEqual(plain(before[field]), plain(after[field])));
}
