import { resolve } from "node:path";
import type { HookPolicy } from "../../shared/protocol/config.ts";
import { describeFinding, type Finding } from "../../shared/protocol/errors.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { SettingsSource } from "../agents/conventions.ts";
import { CONVENTIONS } from "../agents/index.ts";

export interface OwnerHook {
  definition: HookDefinition;
  source: SettingsSource;
  /** The `env` block of the hook's own file. */
  env: Record<string, string>;
}

export interface OwnerSettings {
  hooks: OwnerHook[];
  policy: HookPolicy;
  /** The `env` blocks of all the files. */
  env: Record<string, string>;
  /** What was left out and why, and what looks like a mistake. Each line starts with its file. */
  warnings: string[];
  faults: string[];
  /** False if a whole file could not be read, so that even its sound hooks are missing. */
  usable: boolean;
}

/** The usual files of this machine's owner and then those that they named, weakest first. */
export function ownerSettingsFiles(root: string, extra: readonly string[] = []): SettingsSource[] {
  const named = namedSettingsFiles(extra);
  const usual = CONVENTIONS.ownerFiles(root).filter(({ path }) => !named.some((source) => source.path === path));
  return [...usual, ...named];
}

export function namedSettingsFiles(paths: readonly string[]): SettingsSource[] {
  return Array.from(new Set(paths.map((path) => resolve(path))), (path) => ({ path, required: true }));
}

export function loadOwnerHooks(sources: readonly SettingsSource[]): OwnerSettings {
  const settings: OwnerSettings = { hooks: [], policy: {}, env: {}, warnings: [], faults: [], usable: true };
  const byIdentity = new Map<string, OwnerHook>();

  for (const source of sources) {
    const file = CONVENTIONS.readFile(source);
    const line = (finding: Finding): string => `${source.path}: ${describeFinding(finding)}`;
    settings.faults.push(...file.faults.map(line));
    settings.usable &&= file.usable;
    // Most people's user settings have no hooks, and that is not worth a warning.
    const isQuiet = !source.required && file.hooks.length === 0;
    settings.warnings.push(...folded(file.warnings.filter(({ path }) => path !== "" || !isQuiet)).map(line));
    settings.policy = mergePolicies(settings.policy, file.policy);
    Object.assign(settings.env, file.env);

    for (const { path, definition } of file.hooks) {
      const reason = reasonToLeaveOut(definition);
      if (reason) {
        settings.warnings.push(line({ path, message: `Left out. ${reason}` }));
        continue;
      }
      const identity = CONVENTIONS.identityOf(definition);
      const earlier = byIdentity.get(identity);
      if (earlier) settings.warnings.push(line({ path, message: `Replaces the same hook in ${earlier.source.path}.` }));
      // A hook that is also in a wider file goes on applying to every project.
      const projectRoot = earlier ? undefined : source.projectRoot;
      byIdentity.set(identity, { definition, source: { ...source, projectRoot }, env: file.env });
    }
  }

  if (!settings.policy.disableAllHooks) settings.hooks = [...byIdentity.values()];
  return settings;
}

/** One warning for each message, since a file may repeat a handler on every event. */
function folded(warnings: readonly Finding[]): Finding[] {
  const byMessage = new Map<string, { path: string; more: number }>();
  for (const { path, message } of warnings) {
    const first = byMessage.get(message);
    if (first) first.more++;
    else byMessage.set(message, { path, more: 0 });
  }
  return Array.from(byMessage, ([message, { path, more }]) => ({
    path: more ? `${path} and ${more} more` : path,
    message,
  }));
}

function reasonToLeaveOut({ handler }: HookDefinition): string | undefined {
  if (handler.type === "command" || handler.type === "http") return undefined;
  return `A device runs only command and http hooks. Use "hookyard import" to run ${handler.type} hooks at the gateway.`;
}

/** Lists add up and the later file decides a switch. */
function mergePolicies(earlier: HookPolicy, later: HookPolicy): HookPolicy {
  const both = (a?: string[], b?: string[]): string[] | undefined => (a && b ? [...a, ...b] : (a ?? b));
  return {
    disableAllHooks: later.disableAllHooks ?? earlier.disableAllHooks,
    allowedHttpHookUrls: both(earlier.allowedHttpHookUrls, later.allowedHttpHookUrls),
    httpHookAllowedEnvVars: both(earlier.httpHookAllowedEnvVars, later.httpHookAllowedEnvVars),
  };
}
