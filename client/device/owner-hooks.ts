import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { duplicateKey } from "../../shared/core/formats/claude-code/import/duplicates.ts";
import { readSettingsFile, type SettingsFile } from "../../shared/core/formats/claude-code/import/index.ts";
import type { HookPolicy } from "../../shared/protocol/config.ts";
import { describeFinding, type Finding, messageOf } from "../../shared/protocol/errors.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import { hasCode } from "../base/files.ts";

export interface SettingsSource {
  path: string;
  /** Whether it is a fault for the file to be missing. */
  required: boolean;
  /** Set for a file that belongs to one project. */
  projectRoot?: string;
}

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

const EnvBlockSchema = z.object({ env: z.record(z.string(), z.coerce.string()) }).catch({ env: {} });
const NO_FILE: SettingsFile = { hooks: [], policy: {}, warnings: [], faults: [], usable: true };

/** The files that only this machine's owner writes, weakest first. A project's shared settings are not among them. */
export function ownerSettingsFiles(root: string, extra: readonly string[] = []): SettingsSource[] {
  const userDirectory = process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
  const named = namedSettingsFiles(extra);
  const usual = [
    { path: resolve(userDirectory, "settings.json"), required: false },
    { path: resolve(root, ".claude", "settings.local.json"), required: false, projectRoot: root },
  ];
  return [...usual.filter(({ path }) => !named.some((source) => source.path === path)), ...named];
}

export function namedSettingsFiles(paths: readonly string[]): SettingsSource[] {
  return Array.from(new Set(paths.map((path) => resolve(path))), (path) => ({ path, required: true }));
}

export function loadOwnerHooks(sources: readonly SettingsSource[]): OwnerSettings {
  const settings: OwnerSettings = { hooks: [], policy: {}, env: {}, warnings: [], faults: [], usable: true };
  const byIdentity = new Map<string, OwnerHook>();

  for (const source of sources) {
    const { file, env } = readSource(source);
    const line = (finding: Finding): string => `${source.path}: ${describeFinding(finding)}`;
    settings.faults.push(...file.faults.map(line));
    settings.usable &&= file.usable;
    // Most people's user settings have no hooks, and that is not worth a warning.
    const isQuiet = !source.required && file.hooks.length === 0;
    settings.warnings.push(...folded(file.warnings.filter(({ path }) => path !== "" || !isQuiet)).map(line));
    settings.policy = mergePolicies(settings.policy, file.policy);
    Object.assign(settings.env, env);

    for (const { path, definition } of file.hooks) {
      const reason = reasonToLeaveOut(definition);
      if (reason) {
        settings.warnings.push(line({ path, message: `Left out. ${reason}` }));
        continue;
      }
      const earlier = byIdentity.get(identityOf(definition));
      if (earlier) settings.warnings.push(line({ path, message: `Replaces the same hook in ${earlier.source.path}.` }));
      // A hook that is also in a wider file goes on applying to every project.
      const projectRoot = earlier ? undefined : source.projectRoot;
      byIdentity.set(identityOf(definition), { definition, source: { ...source, projectRoot }, env });
    }
  }

  if (!settings.policy.disableAllHooks) settings.hooks = [...byIdentity.values()];
  return settings;
}

/** Two hooks with the same identity run the same thing for the same events. */
export function identityOf(definition: HookDefinition): string {
  const matcher = definition.matcher === "*" ? "" : (definition.matcher ?? "");
  return JSON.stringify([definition.event, matcher, duplicateKey(definition)]);
}

export function readSource({ path, required }: SettingsSource): { file: SettingsFile; env: Record<string, string> } {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const isMissing = hasCode(error, "ENOENT") || hasCode(error, "ENOTDIR");
    if (isMissing && !required) return { file: NO_FILE, env: {} };
    const message = isMissing ? "There is no such file." : `Cannot read it (${messageOf(error)}).`;
    return { file: { ...NO_FILE, faults: [{ path: "", message }], usable: false }, env: {} };
  }

  if (!required && text.trim() === "") return { file: NO_FILE, env: {} };

  const file = readSettingsFile(text);
  return { file, env: file.usable ? EnvBlockSchema.parse(parse(text)).env : {} };
}

/** One warning for each message. An installed file has a forwarder on every event, and each is left out. */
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

/** As in Claude Code, lists add up and the later file decides a switch. */
function mergePolicies(earlier: HookPolicy, later: HookPolicy): HookPolicy {
  const both = (a?: string[], b?: string[]): string[] | undefined => (a && b ? [...a, ...b] : (a ?? b));
  return {
    disableAllHooks: later.disableAllHooks ?? earlier.disableAllHooks,
    allowedHttpHookUrls: both(earlier.allowedHttpHookUrls, later.allowedHttpHookUrls),
    httpHookAllowedEnvVars: both(earlier.httpHookAllowedEnvVars, later.httpHookAllowedEnvVars),
  };
}
