import type { HookPolicy } from "../../shared/protocol/config.ts";
import type { Finding } from "../../shared/protocol/errors.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { UserConfig } from "../../shared/protocol/import.ts";
import type { Environment, System } from "../base/find-program.ts";

/** What a command hook may expect of its machine, whichever agent's event it runs for. */
export interface HookConventions {
  /** The settings files that only this machine's owner writes, weakest first. */
  ownerFiles(root: string): SettingsSource[];
  readFile(source: SettingsSource): HookFile;
  /** Two hooks with the same identity run the same thing for the same events. */
  identityOf(hook: HookDefinition): string;

  /** The variables that tell a hook about its run. Those that are `undefined` must not be inherited either. */
  variablesFor(run: RunFacts): Record<string, string | undefined>;
  /** Those of the variables that hold paths. */
  pathVariables: readonly string[];
  pluginRootVariable: string;
  projectVariable: string;
  /** Matches a relative path in the folder where a project keeps its hooks. */
  projectFolder: RegExp;
  /** The options of a plugin. */
  options: {
    /** Its first group is the option's key. */
    placeholder: RegExp;
    variable(key: string): string;
    /** The options that a plugin declares, if this hooks file is a plugin's. */
    declaredBeside(file: string): UserConfig | undefined;
    /** Those that the command needs, and that have no value. */
    unset(handler: HandlerOf<"command">, given?: Record<string, string>): string[];
    /** Why the command may not run at all, if a value would be read as code. */
    asCode(handler: HandlerOf<"command">): string | undefined;
  };
  readPluginManifest(pluginRoot: string): PluginManifest | undefined;
  /** Matches a placeholder in a command. Its first group is the variable's name. */
  placeholder: RegExp;
  /** The POSIX shell for hooks on Windows. */
  findGitBash(env: Environment, system: System): string | undefined;

  /** Whether this first line of a command's output sends it to the background, and for how long. */
  backgroundRequest(hook: HookDefinition, line: string): { timeoutMs: number | undefined } | undefined;
  /** Whether the hook's session sends no event after this one. */
  endsSession(hook: HookDefinition): boolean;
}

export interface PluginManifest {
  /** Its path in the plugin. */
  file: string;
  name?: string | undefined;
  /** Each names a hooks file, or holds hooks itself. They add to the plugin's usual file. */
  hooks: (string | object)[];
  userConfig: UserConfig;
}

export interface SettingsSource {
  path: string;
  /** Whether it is a fault for the file to be missing. */
  required: boolean;
  /** Set for a file that belongs to one project. */
  projectRoot?: string | undefined;
}

/** A settings file's sound hooks, and what it says about running them. */
export interface HookFile {
  hooks: { path: string; definition: HookDefinition }[];
  policy: HookPolicy;
  env: Record<string, string>;
  warnings: Finding[];
  faults: Finding[];
  /** False when a fault concerns the whole file. */
  usable: boolean;
}

export interface RunFacts {
  projectRoot: string;
  sessionId?: string | undefined;
  payload?: string | undefined;
  plugin?: { root: string; data: string } | undefined;
  envFile?: string | undefined;
}
