import { duplicateKey } from "../../../shared/core/formats/claude-code/duplicate-key.ts";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { jsonPath } from "../../../shared/protocol/errors.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { isAsync, usesPluginRoot } from "../../../shared/protocol/handler.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { stampOf } from "../../base/file-watch.ts";
import { handlersIn, loadSettings, type Settings } from "../hooks-file.ts";
import type { SessionRecord } from "../session-records.ts";
import { identityOf, readHookFile } from "./hook-files.ts";
import { deliveredPolicies } from "./managed-policy.ts";
import { enabledPluginIds, hasPlainManifest, pluginHooksFile, pluginName } from "./plugins.ts";
import { isPrivateAddress } from "./private-address.ts";
import { digestOfEntry, isManaged, managedFiles } from "./settings.ts";
import { clientCalls } from "./settings-conflicts.ts";
import { hasOnlyCheckedSettings, reasonsToSkip } from "./skipped-file.ts";

// A hook that the client runs itself must not also run on the device. Running it twice is a nuisance, but if each leaves
// a guard to the other, nothing stops the tool. So the device leaves a guard to the client only when it is sure.

/** A settings file as the client would load it. */
interface LoadedFile {
  path: string;
  stamp: string;
  settings: Settings;
  hooks: { definition: HookDefinition; identity: string; entryDigest: string }[];
  /** The client skips a whole file for one invalid setting, and only the common ones can be checked here. */
  surelyLoads: boolean;
  hasNoFaults: boolean;
}

/** With any of these in managed settings, the client runs no hook of an ordinary file. */
const MANAGED_SWITCHES = ["disableAllHooks", "allowManagedHooksOnly", "strictPluginOnlyCustomization"];

const cache = new Lru<string, LoadedFile>(200);

/** The file, of those that a local client loads, that makes the client run this hook itself. */
export function nativeFileOf(hook: HookDefinition, session: SessionRecord, pluginRoot?: string): string | undefined {
  // A later stage judges the input after other hooks have rewritten it, which the client's own run cannot do.
  if (hook.stage) return undefined;

  const identity = identityOf(hook);
  const files = session.settingsFiles.map(load);
  const holdsHook = ({ hooks }: LoadedFile): boolean => hooks.some((native) => native.identity === identity);
  const file = files.find(holdsHook) ?? pluginFilesFor(hook, session, files, pluginRoot).find(holdsHook);
  if (!file || isSwitchedOff(file, files) || [...files, file].some((each) => holdsWeakerCopy(each, hook)))
    return undefined;
  const { event, handler } = hook;
  if (handler.type === "http" && (isPrivateAddress(handler.url) || !clientCalls(eventText(event), handler.url, files)))
    return undefined;
  return !isGuard(hook) || surelyRuns(file, identity, session) ? file.path : undefined;
}

export function pluginUrls({ plugins = [] }: SessionRecord): string[] {
  return plugins
    .flatMap(({ root }) => load(pluginHooksFile(root)).hooks)
    .flatMap(({ definition: { handler } }) => (handler.type === "http" ? handler.url : []));
}

/** The hooks files of the session's plugins that could hold this hook. Two plugins may well word a command alike. */
function pluginFilesFor(
  { handler }: HookDefinition,
  { plugins = [] }: SessionRecord,
  files: LoadedFile[],
  pluginRoot: string | undefined,
): LoadedFile[] {
  // The client has its own values for a plugin's options, or none.
  if (plugins.length === 0 || "options" in handler) return [];
  const enabled = enabledPluginIds(files.map(({ settings }) => settings));
  const name = pluginRoot && pluginName(pluginRoot);

  return plugins
    .filter(({ id }) => id === undefined || enabled.includes(id))
    .filter(({ root }) => !usesPluginRoot(handler) || (name !== undefined && pluginName(root) === name))
    .map(({ root }) => {
      const file = load(pluginHooksFile(root));
      const { description = "", ...rest } = file.settings;
      const isPlain = typeof description === "string" && Object.keys(rest).join() === "hooks";
      return { ...file, surelyLoads: isPlain && file.hasNoFaults && hasPlainManifest(root) };
    });
}

function isGuard({ event, mode = "blocking", handler }: HookDefinition): boolean {
  return mode === "blocking" && !isAsync(handler) && CLAUDE_CODE_EVENTS.get(eventText(event))?.decisions.length !== 0;
}

function isSwitchedOff(file: LoadedFile, files: LoadedFile[]): boolean {
  // Listed afresh, since a fragment may have been added since the session started.
  const managed = managedFiles().map(load);
  if (isManaged(file.path)) return managed.some(({ settings }) => settings.disableAllHooks);
  return (
    managed.some(({ settings }) => MANAGED_SWITCHES.some((name) => settings[name])) ||
    files.some(({ settings }) => settings.disableAllHooks)
  );
}

/** Of the copies that an event selects, the client runs only the last, so any weaker one may be the one that runs. */
function holdsWeakerCopy({ hooks }: LoadedFile, hook: HookDefinition): boolean {
  return hooks.some(({ definition: copy }) => {
    if (copy.event !== hook.event || duplicateKey(copy) !== duplicateKey(hook)) return false;
    if (isAsync(copy.handler) && !isAsync(hook.handler)) return true;
    if (hook.onFailure === "block") return copy.onFailure !== "block";
    return hook.timeoutMs !== undefined && copy.timeoutMs !== undefined && copy.timeoutMs < hook.timeoutMs;
  });
}

function surelyRuns(file: LoadedFile, identity: string, { atStart, env }: SessionRecord): boolean {
  // The client takes a while to load a change, and a ConfigChange hook can keep it from ever doing so.
  const wasThere = file.hooks.some(
    (native) => native.identity === identity && (atStart?.entryDigests.includes(native.entryDigest) ?? true),
  );
  if (!wasThere || !file.surelyLoads) return false;

  try {
    const delivered = deliveredPolicies(env);
    // Settings from a server or MDM take the place of the managed files.
    if (isManaged(file.path)) return delivered.length === 0;
    // With only managed forwarders, that an event came does not show that ordinary hooks run.
    if (atStart?.hasOrdinaryForwarders === false) return false;
    return !delivered.some((text) => MANAGED_SWITCHES.some((name) => text.includes(name)));
  } catch {
    return false;
  }
}

function load(path: string): LoadedFile {
  const stamp = stampOf(path);
  const known = cache.get(path);
  if (known?.stamp === stamp) return known;

  const settings = loadSettings(path);
  const entries = handlersIn(settings);
  const digests = new Map(entries.map((entry) => [jsonPath(entry.path), digestOfEntry(path, entry)]));
  const sound = reasonsToSkip(path).length === 0 ? readHookFile({ path, required: false }).hooks : [];
  const hooks = sound.map(({ path: at, definition }) => ({
    definition,
    identity: identityOf(definition),
    entryDigest: digests.get(at) ?? "",
  }));
  const surelyLoads = hasOnlyCheckedSettings(settings) || entries.some(({ handler }) => isInstalled(handler));

  const file = { path, stamp, settings, hooks, surelyLoads, hasNoFaults: hooks.length === entries.length };
  cache.set(path, file);
  return file;
}
