import { type HookPolicy, HookPolicySchema } from "../../../protocol/config.ts";
import { type Finding, findingsOf, jsonPath } from "../../../protocol/errors.ts";
import type { HookDefinition } from "../../../protocol/hook.ts";
import { type UserConfig, UserConfigSchema } from "../../../protocol/import.ts";
import { MAX_HOOKS } from "../../../protocol/limits.ts";
import { isObject } from "../../../util/json/raw.ts";
import { CLAUDE_CODE_EVENTS } from "../../formats/claude-code/events.ts";
import { unknownEventMessage } from "../../formats/events.ts";
import { urlIsAllowed, urlPatternFault } from "../../network/url-patterns.ts";
import { withoutDuplicates } from "./duplicates.ts";
import type { Entry } from "./entry.ts";
import { readGroups } from "./group.ts";
import { parseJson } from "./json.ts";
import { withUniqueNames } from "./names.ts";
import type { Owner } from "./owner.ts";
import { Report, UnusableFile } from "./report.ts";

export interface ImportedHook {
  /** Where its handler stands in the file, such as `hooks.Stop[0].hooks[1]`. */
  path: string;
  definition: HookDefinition;
}

export interface SettingsFile {
  /** The hooks that have no fault, in the file's order. Each has passed `checkHook`. */
  hooks: ImportedHook[];
  policy: HookPolicy;
  warnings: Finding[];
  faults: Finding[];
  /** False when a fault concerns the whole file. Its empty `hooks` must then not replace the ones in force. */
  usable: boolean;
  /** It has neither `hooks` nor a policy, so it may be the wrong file. */
  saysNothing?: true;
  /** The options that a plugin's manifest declares. */
  userConfig?: UserConfig;
}

/** Reads the text of a Claude Code settings file, or of a plugin's hooks file or manifest. */
export function readSettingsFile(text: string): SettingsFile {
  return readHooks((report) => ({ file: parseJson(text, report), owner: { kind: "settings" } }));
}

/** Reads the hooks of whatever `parse` returns. It never throws for bad input. */
export function readHooks(parse: (report: Report) => { file: unknown; owner: Owner }): SettingsFile {
  const report = new Report();
  const { warnings, faults } = report;
  const unusable = { hooks: [], policy: {}, warnings, faults, usable: false };

  try {
    const { file, owner } = parse(report);
    if (!isObject(file)) throw new UnusableFile([], 'Expected a JSON object such as {"hooks": {...}}.');

    const policy = readPolicy(file, report);
    const entries = withUniqueNames(withoutDuplicates(readEvents(file, owner, report), report));
    // Without its policy, a file's hooks would run with fewer restrictions than their author set.
    if (!policy) return unusable;

    for (const entry of entries) warnOfPolicy(entry, policy, report);
    const hooks = entries.map(({ path, definition }) => ({ path: jsonPath(path), definition }));
    const saysNothing = file.hooks === undefined && Object.keys(policy).length === 0;
    const userConfig = readUserConfig(file, report);
    return {
      hooks,
      policy,
      warnings,
      faults,
      usable: true,
      ...(userConfig && { userConfig }),
      ...(saysNothing && { saysNothing }),
    };
  } catch (error) {
    if (!(error instanceof UnusableFile)) throw error;
    report.fault(error.path, error.message);
    return unusable;
  }
}

function readPolicy(file: Record<string, unknown>, report: Report): HookPolicy | undefined {
  const { data: policy, error } = HookPolicySchema.strip().safeParse(file);
  if (error) report.faults.push(...findingsOf(error));

  if (policy?.disableAllHooks) report.warn(["disableAllHooks"], "None of this file's hooks will run.");
  for (const [index, pattern] of policy?.allowedHttpHookUrls?.entries() ?? []) {
    const fault = urlPatternFault(pattern);
    if (fault) report.warn(["allowedHttpHookUrls", index], fault);
  }
  return policy;
}

function readUserConfig({ userConfig }: Record<string, unknown>, report: Report): UserConfig | undefined {
  const { data, error } = UserConfigSchema.optional().safeParse(userConfig);
  if (error) report.faults.push(...findingsOf(error, ["userConfig"]));
  return data;
}

/** A plugin's manifest may hold a whole hooks file under its own `hooks`, or name such files. */
function eventsOf({ hooks }: Record<string, unknown>): unknown {
  const files = [hooks].flat().filter((item) => typeof item === "string" && item.endsWith(".json"));
  if (files.length > 0)
    throw new UnusableFile(["hooks"], `The hooks are in ${files.join(" and ")}. Import that instead.`);
  return isObject(hooks) && isObject(hooks.hooks) ? hooks.hooks : hooks;
}

function readEvents(file: Record<string, unknown>, owner: Owner, report: Report): Entry[] {
  const hooks = eventsOf(file);
  for (const event of Object.keys(file).filter((key) => CLAUDE_CODE_EVENTS.has(key))) {
    const shape = `{"hooks": {"${event}": [{"hooks": [{"type": "command", "command": "..."}]}]}}`;
    if (hooks === undefined) throw new UnusableFile([event], `Events go inside a "hooks" object: ${shape}`);
    report.warn([event], `Skipped, because it stands outside the "hooks" object: ${shape}`);
  }

  if (hooks === undefined) {
    report.warn([], 'The file has no "hooks" key, so it defines no hooks.');
    return [];
  }
  if (!isObject(hooks)) throw new UnusableFile(["hooks"], 'Expected an object of events, such as {"Stop": [...]}.');

  const entries = Object.entries(hooks).flatMap(([event, groups]) => {
    const row = CLAUDE_CODE_EVENTS.get(event);
    if (row) return readGroups(groups, { row, owner }, report);
    report.warn(["hooks", event], `Skipped. ${unknownEventMessage(event, "claude-code")}`);
    return [];
  });
  if (entries.length > MAX_HOOKS) {
    throw new UnusableFile(["hooks"], `The file defines ${entries.length} hooks, and the limit is ${MAX_HOOKS}.`);
  }
  return entries;
}

function warnOfPolicy({ path, definition: { handler } }: Entry, policy: HookPolicy, report: Report): void {
  if (handler.type !== "http") return;
  const { allowedHttpHookUrls: patterns, httpHookAllowedEnvVars: names } = policy;

  if (patterns && !urlIsAllowed(handler.url, patterns)) {
    report.warn([...path, "url"], "The file's allowedHttpHookUrls does not allow this URL, so every call will fail.");
  }
  for (const [index, name] of handler.allowedEnvVars?.entries() ?? []) {
    if (!names || names.includes(name)) continue;
    report.warn([...path, "allowedEnvVars", index], `${name} will be empty. Add it to httpHookAllowedEnvVars too.`);
  }
}
