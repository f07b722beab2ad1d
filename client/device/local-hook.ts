import { withApprovedHandler } from "../../shared/protocol/approval.ts";
import type { HookPolicy } from "../../shared/protocol/config.ts";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { RegisteredHook } from "../../shared/protocol/device-frames.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { Failure } from "../../shared/protocol/outcome.ts";
import type { CallbackContext } from "./callback.ts";
import type { OwnerSettings } from "./owner-hooks.ts";
import type { TrustStore } from "./trust-store.ts";

export interface Callback {
  definition: HookDefinition;
  run(input: never, context: CallbackContext): unknown;
}

/** A hook that this device may run, with all that its owner said about it. */
export interface LocalHook {
  id: string;
  definition: HookDefinition;
  callback?: Callback["run"];
  file?: string;
  /** Set for a hook that applies to one project, and to remote sessions, which run there. */
  projectRoot?: string | undefined;
  pluginRoot?: string | undefined;
  /** It comes from a policy folder, and its root holds the files that were signed. */
  isPublished?: boolean;
  /** Where the plugin keeps its data, if not in the folder that follows from its root. */
  pluginData?: string | undefined;
  /** The values that the owner gave for a plugin's options. */
  options?: Record<string, string> | undefined;
  /** The settings files' variables. A local session's environment already has those of the files that it loaded. */
  env?: { local: Record<string, string>; remote: Record<string, string> };
  policy?: HookPolicy;
}

/** A hook with a refusal is not run. It is there to tell whether it would have been. */
export type FoundHook = { hook: LocalHook; refusal?: Failure } | { hook?: undefined; refusal: Failure };

/** The hooks that a device registers under its own name. An id follows from the definition, and so outlives a restart. */
export function ownHooks(settings: OwnerSettings, callbacks: readonly Callback[]): Map<string, LocalHook> {
  const fromFiles = settings.hooks.map(({ definition, source, env }) => ({
    definition,
    file: source.path,
    projectRoot: source.projectRoot,
    env: { local: env, remote: settings.env },
    policy: settings.policy,
  }));
  const fromCode = callbacks.map(({ definition, run }) => ({ definition, callback: run }));

  const hooks = new Map<string, LocalHook>();
  for (const hook of [...fromFiles, ...fromCode]) {
    const stem = digestOf(withoutSecrets(hook.definition)).slice(0, 16);
    let id = stem;
    for (let copy = 2; hooks.has(id); copy++) id = `${stem}-${copy}`;
    hooks.set(id, { ...hook, id });
  }
  return hooks;
}

/** A tenant's hook as it may run here: as it is today if that is approved, else running what an earlier version did. */
export function approvedHook(
  latest: HookDefinition,
  earlier: HookDefinition,
  trust: TrustStore,
): LocalHook | undefined {
  for (const version of new Set([latest, earlier])) {
    const id = digestOf(version);
    const approval = trust.find(id);
    const definition = withApprovedHandler(latest, version);
    if (approval) return { id, definition, pluginRoot: approval.pluginRoot, options: approval.options };
  }
  return undefined;
}

export function registeredForm({ id, file, definition }: LocalHook): RegisteredHook {
  return { ...withoutSecrets(definition), id, file };
}

/** Headers and secrets stay on this machine. So does their digest, against which a weak one could be guessed. */
function withoutSecrets(definition: HookDefinition): HookDefinition {
  const { handler } = definition;
  const shown = handler.type === "http" ? { type: handler.type, url: handler.url, cloud: handler.cloud } : handler;
  return { ...definition, handler: shown };
}
