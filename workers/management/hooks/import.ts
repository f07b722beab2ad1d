import { duplicateKey } from "../../../shared/core/formats/claude-code/duplicate-key.ts";
import { hookHealth } from "../../../shared/core/handlers/needs.ts";
import { pathInFile } from "../../../shared/core/import/claude-code/handler.ts";
import type { ImportedHook, SettingsFile } from "../../../shared/core/import/claude-code/index.ts";
import {
  optionFaults,
  pluginOptions,
  unsetOptionWarnings,
  withOptions,
} from "../../../shared/core/import/claude-code/options.ts";
import { checkHook } from "../../../shared/core/policy/hooks.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { type TenantConfig, upsert, without } from "../../../shared/protocol/config.ts";
import { type Finding, GatewayError } from "../../../shared/protocol/errors.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { type PluginOptions, usesPluginRoot } from "../../../shared/protocol/handler.ts";
import type { HookDefinition, StoredHook } from "../../../shared/protocol/hook.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import type { Baseline, HookChange, ImportQuery, ImportResult } from "../../../shared/protocol/import.ts";
import { baselineOf, changedInFile, differences, mergedOrder, pairWithBaselines, withChanges } from "./baseline.ts";
import { requestFaults, withSecretsOf } from "./changes.ts";
import { policyWeakenings, weakenings } from "./weakening.ts";

/** One of the file's hooks, and what becomes of it. */
interface Entry {
  path: string;
  id: string;
  written: HookDefinition;
  stored?: StoredHook | undefined;
  /** None if it was deleted through the API, and stays so. */
  next?: StoredHook;
}

export function isFromSource({ origin }: Pick<StoredHook, "origin">, source: string): boolean {
  return origin.kind === "import" && origin.source === source;
}

/** A source whose hooks have all been deleted starts afresh. */
export function sourceOf({ sources, hooks }: TenantConfig, name: string): TenantConfig["sources"][number] | undefined {
  return hooks.some((hook) => isFromSource(hook, name)) ? sources.find(({ id }) => id === name) : undefined;
}

/**
 * The configuration with a file's changes applied to its source. Throws a 422 that lists every fault.
 * `lastImported` stands in for the baseline of a source that has none.
 */
export function applyImport(
  config: TenantConfig,
  file: SettingsFile,
  query: ImportQuery,
  env: Env,
  lastImported?: readonly StoredHook[],
): { config: TenantConfig; result: ImportResult } {
  const { source, partial, userConfig = file.userConfig ?? {}, options: given = {} } = query;
  const before = config.hooks.filter((hook) => isFromSource(hook, source));
  if (file.saysNothing && before.length > 0) {
    const message = `The file has no "hooks" key. To remove the hooks of "${source}", import {"hooks": {}}`;
    throw GatewayError.invalid([{ path: "hooks", message }]);
  }
  const refused = [
    ...optionFaults(
      userConfig,
      given,
      file.hooks.map(({ definition }) => definition.handler),
    ),
  ];
  if (refused.length > 0) throw GatewayError.invalid(refused);

  const earlier = sourceOf(config, source);
  const values = { ...earlier?.options, ...given };
  const options = pluginOptions(userConfig, values);
  const written = file.hooks.map((hook) => withTerms(hook, query.project, options));
  const known = earlier && (earlier.baselines ?? lastImported?.map((hook) => baselineOf(hook.id, hook)));
  const baselines = known ?? before.map(assumedBaseline);

  const checked = entriesOf(written, baselines, before, query).map((entry) => ({
    entry,
    faults: faultsOf(entry, env),
  }));
  const faults = [...file.faults, ...checked.flatMap(({ faults }) => faults)];
  if (!file.usable || (faults.length > 0 && !partial)) throw GatewayError.invalid(faults);

  const entries = checked.filter(({ faults }) => faults.length === 0).map(({ entry }) => entry);
  const after = inOrder(entries, query.overwrite ? before : baselines, before);
  const doubled = doubleFinder(config.hooks.filter((hook) => !isFromSource(hook, source)));
  const warnings = [
    ...file.warnings,
    ...pluginWarning(file, query),
    ...(earlier && after.length > 0 ? policyWeakenings(earlier, file.policy) : []),
    ...entries.flatMap((entry) => [
      ...warningsOf(entry, config),
      ...(entry.next ? doubled(entry.next, entry.path) : []),
    ]),
    ...faults.map(({ path, message }) => ({ path, message: `Left out. ${message}` })),
  ];

  const record = {
    id: source,
    ...file.policy,
    baselines: entries.map(({ id, written }) => baselineOf(id, written)),
    ...(Object.keys(values).length > 0 && { options: values }),
  };
  const sources = after.length === 0 ? without(config.sources, source) : upsert(config.sources, record);
  return {
    config: { ...config, sources, hooks: replaceInPlace(config.hooks, before, after) },
    result: { imported: after.length, warnings, source, ...changesOf(entries, before, query) },
  };
}

/** Adds what the import says of every hook, which then counts as written in the file. */
function withTerms({ path, definition }: ImportedHook, project?: string, options?: PluginOptions): ImportedHook {
  return { path, definition: { ...withOptions(definition, options), ...(project && { project }) } };
}

/** With no record of what the file said, it is taken to have said nothing: what it leaves out stays as it is. */
function assumedBaseline(hook: StoredHook): Baseline {
  return { ...baselineOf(hook.id, hook), fields: "" };
}

function entriesOf(
  hooks: readonly ImportedHook[],
  baselines: readonly Baseline[],
  before: readonly StoredHook[],
  { source, overwrite }: ImportQuery,
): Entry[] {
  const byId = new Map(before.map((hook) => [hook.id, hook]));
  const pairs = pairWithBaselines(
    hooks.map(({ definition }) => definition),
    baselines,
  );

  return hooks.map(({ path, definition: written }, index): Entry => {
    const origin = { kind: "import", source, path } as const;
    const baseline = pairs[index];
    const stored = baseline && byId.get(baseline.id);

    if (!baseline || !stored) {
      if (baseline?.fields === baselineOf("", written).fields && !overwrite) return { path, written, id: baseline.id };
      const id = newId("hook");
      return { path, written, id, next: { ...written, id, origin } };
    }

    // A file is no place for a signing secret, so its silence never removes one.
    const isSigned = written.handler.type === "http" && written.handler.secret !== undefined;
    const paths = (overwrite ? differences(stored, written) : changedInFile(baseline, written, stored)).filter(
      (one) => one !== "handler.secret" || isSigned,
    );
    const merged = withSecretsOf(stored, { ...withChanges(stored, written, paths), id: stored.id, origin });
    const next = differences(stored, merged).length === 0 ? { ...stored, origin } : merged;
    return { path, written, id: stored.id, stored, next };
  });
}

function faultsOf({ path, next, stored }: Entry, env: Env): Finding[] {
  if (!next) return [];
  // The file's hook and the stored one are both valid, but their merge need not be.
  const clashes = (stored ? checkHook(next) : []).map(({ path, message }) => ({
    path,
    message: `This clashes with an edit of "${next.name}" in Hookyard: ${message}. To drop such edits, use "overwrite".`,
  }));
  return [...clashes, ...requestFaults(next, env)].map((fault) => ({ ...fault, path: pathInFile(path, fault.path) }));
}

function inOrder(
  entries: readonly Entry[],
  baselines: readonly { id: string }[],
  before: readonly StoredHook[],
): StoredHook[] {
  const idsOf = (items: readonly { id: string }[]): string[] => items.map(({ id }) => id);
  const hooks = new Map(entries.flatMap(({ id, next }) => (next ? [[id, next]] : [])));
  return mergedOrder(idsOf(baselines), idsOf(before), [...hooks.keys()]).flatMap((id) => hooks.get(id) ?? []);
}

function warningsOf({ path, written, stored, next }: Entry, config: TenantConfig): Finding[] {
  if (!next) {
    return [
      { path, message: `Skipped. "${written.name}" was deleted in Hookyard. To bring it back, use "overwrite".` },
    ];
  }
  const weaker = stored ? [...weakenings(stored, next)] : [];
  return [
    ...(weaker.length > 0 ? [`This weakens "${next.name}": ${weaker.join("; ")}.`] : []),
    ...hookHealth(next, config).problems.map(({ message }) => message),
    ...unsetOptionWarnings(next.handler),
  ].map((message) => ({ path, message }));
}

/**
 * A device cannot always tell which plugins a session has loaded, and skipping a hook on a guess could open a gate. Nor
 * can the client's copy stand in for a feed or a signed hook, since it neither retries nor signs.
 */
function pluginWarning({ hooks, userConfig }: SettingsFile, query: ImportQuery): Finding[] {
  const hasManifest = (query.userConfig ?? userConfig) !== undefined;
  const message =
    "These are a plugin's hooks. Where Claude Code has that plugin too, a device skips those that it is sure the client runs. A feed, an http hook with a secret or headers, and any in doubt runs twice: there and through Hookyard. To avoid that, disable the plugin in Claude Code.";
  const isPlugins = hooks.some(({ definition }) => hasManifest || usesPluginRoot(definition.handler));
  return isPlugins ? [{ path: "hooks", message }] : [];
}

/** Warns of a hook that the tenant has already, from elsewhere. Sources add together, so it would run twice. */
function doubleFinder(others: readonly StoredHook[]): (hook: StoredHook, path: string) => Finding[] {
  const keyOf = (hook: StoredHook): string =>
    JSON.stringify([hook.event, hook.matcher, hook.project, hook.subagent, duplicateKey(hook) ?? hook.handler]);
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

function changesOf(
  entries: readonly Entry[],
  before: readonly StoredHook[],
  { dryRun }: ImportQuery,
): Pick<ImportResult, "added" | "changed" | "kept" | "removed"> {
  const describe = ({ id, name, event }: StoredHook): HookChange => ({ id, name, event: eventText(event) });
  const differing = (hook: StoredHook, other: HookDefinition): HookChange[] => {
    const fields = new Set(differences(other, hook).map((path) => path.replace(/\..*/, "")));
    return fields.size > 0 ? [{ ...describe(hook), fields: [...fields] }] : [];
  };
  const staying = new Set(entries.map(({ stored }) => stored));

  return {
    added: entries.flatMap(({ stored, next }) =>
      next && !stored ? { ...describe(next), ...(dryRun && { id: undefined }) } : [],
    ),
    changed: entries.flatMap(({ stored, next }) => (stored && next ? differing(next, stored) : [])),
    kept: entries.flatMap(({ stored, next, written }) => (stored && next ? differing(next, written) : [])),
    removed: before.filter((hook) => !staying.has(hook)).map(describe),
  };
}
