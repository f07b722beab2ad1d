import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isScript } from "../../shared/core/match/shell-words.ts";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { type Failure, failed, type Skip, skipped } from "../../shared/protocol/outcome.ts";
import { Lru } from "../../shared/util/lru.ts";
import { CONVENTIONS } from "../agents/index.ts";
import { homePath } from "../base/profile.ts";
import { expandedCommands } from "./programs.ts";

type Command = HandlerOf<"command">;

/** Stands for the project's root while a command is read. No path can hold it. */
const ROOT = "\0";
const RUNS_A_SCRIPT =
  /^(?:(?:ba|da|z)?sh|node|bun|deno|tsx|ts-node|npx|uv|python[\d.]*|ruby|perl|php|pwsh|env|exec|source|\.)$/;
const JUDGES_NOTHING = new Set(["cat", "echo", "exit", "export", "set", "test", "[", "true", ":"]);
const REMEMBERED_CHARS = 1_000_000;

/** By command. Most hooks name no such script, and then pay only for this look-up. */
const scriptsByCommand = new Lru<string, string[]>(REMEMBERED_CHARS);
const seenInSession = new Lru<string, true>(REMEMBERED_CHARS);

/**
 * A tenant's hook that does nothing but run a project's own script has no business in a project without it.
 * Once a project has had the script, losing it is a failure: an agent must not get rid of its guard by deleting it.
 */
export function projectScriptObstacle(
  handler: Command,
  projectRoot: string,
  sessionKey: string,
): Skip | Failure | undefined {
  const scripts = cachedScripts(handler);
  const paths = scripts.map((script) => resolve(projectRoot, script));
  if (paths.length === 0) return undefined;

  const key = JSON.stringify([sessionKey, paths]);
  if (seenInSession.get(key)) return undefined;

  const record = homePath("seen-scripts", digestOf(paths));
  if (paths.some((path) => existsSync(path))) {
    seenInSession.set(key, true, key.length);
    remember(record, paths);
    return undefined;
  }
  if (!existsSync(record)) {
    const above = folderAboveWith(scripts, projectRoot);
    if (above === undefined) return skipped("project", `This project has no ${paths[0]}, which the hook runs.`);
    // Clients take the folder that they start in for the project's root. A script above it is not theirs to run.
    const cause = `The hook's script is in the project ${above}, but the session started in ${projectRoot}.`;
    return failed("not_started", `${cause} Start it in ${above}.`);
  }

  // It is not started: an interpreter may exit with 2, which would block a project that has only changed its branch.
  const advice = `Put it back or, if the project has given it up, delete ${record}.`;
  return failed("not_started", `This project had ${paths[0]}, which is now missing. ${advice}`);
}

/** The nearest folder above that has one of the scripts, within the same repository and below the home folder. */
function folderAboveWith(scripts: string[], folder: string): string | undefined {
  const parent = dirname(folder);
  if (parent === folder || [folder, parent].includes(homedir()) || existsSync(join(folder, ".git"))) return undefined;
  return scripts.some((script) => existsSync(resolve(parent, script))) ? parent : folderAboveWith(scripts, parent);
}

function remember(record: string, paths: string[]): void {
  try {
    mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
    writeFileSync(record, `${paths.join("\n")}\n`);
  } catch {
    // The guard must run even on a full disk, and the next session tries again.
  }
}

function cachedScripts(handler: Command): string[] {
  const key = JSON.stringify([handler.command, handler.args]);
  const scripts = scriptsByCommand.get(key) ?? projectScripts(handler);
  scriptsByCommand.set(key, scripts, key.length);
  return scripts;
}

/** The scripts that a command runs, from the project's root. None if it may also do anything else of weight. */
function projectScripts(handler: Command): string[] {
  const names = [handler.command, ...(handler.args ?? [])].join(" ").match(/(?<=\$\{?)\w+/g) ?? [];
  // Any other variable keeps its `$`, which marks a path as unknown.
  const env = { ...Object.fromEntries(names.map((name) => [name, "$"])), [CONVENTIONS.projectVariable]: ROOT };
  const scripts: string[] = [];
  let isInRoot = false;

  for (const [program = "", ...args] of expandedCommands(handler, { cwd: ".", env })) {
    if (program === "" || JUDGES_NOTHING.has(program)) continue;
    if (program === "cd" && args[0] === ROOT) {
      isInRoot = true;
      continue;
    }

    const runsScript = RUNS_A_SCRIPT.test(basename(program));
    const script = runsScript ? args.find((word) => isScript(word) || word.includes("/")) : program;
    const isRelative = /^[\w.][\w./-]*$/.test(script ?? "") && (runsScript || program.includes("/"));
    if (script?.startsWith(`${ROOT}/`) && /^[^*?$`\0]+$/.test(script.slice(1))) scripts.push(`.${script.slice(1)}`);
    else if (script && isRelative && (isInRoot || CONVENTIONS.projectFolder.test(script))) scripts.push(script);
    else return [];
  }
  return scripts;
}
