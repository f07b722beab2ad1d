import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import type { EventRow } from "../../../shared/core/formats/format.ts";
import { Rule } from "../../../shared/core/handlers/rule/rule.ts";
import { sceneOf } from "../../../shared/core/handlers/rule/scene.ts";
import { normalizePath, pathWithin } from "../../../shared/core/match/glob.ts";
import { baseName, isKnown } from "../../../shared/core/match/shell/command.ts";
import { readSearch } from "../../../shared/core/match/shell/find.ts";
import type { Command } from "../../../shared/core/match/shell/index.ts";
import { parentOf, resolvePath } from "../../../shared/core/match/shell/paths.ts";
import { innerOf } from "../../../shared/core/match/shell/runners.ts";
import { matchesPieces } from "../../../shared/core/match/wildcard.ts";
import { HOOK_SETTINGS, HOOK_SETTINGS_GLOBS, SWITCHING_HOOKS_OFF } from "../../../shared/core/packs/hook-settings.ts";
import type { JsonDocument } from "../../../shared/protocol/document.ts";
import type { SessionFacts } from "../../../shared/protocol/session.ts";
import { AGENTS } from "../../agents/index.ts";
import { CONNECTION_FILES } from "../../base/connections.ts";
import { homePath } from "../../base/profile.ts";
import { realPath } from "./real-path.ts";

const PROGRAM = "{hookyard,hookyard@*,hookyard-client,hookyard-client@*}";
const MENTION = /hookyard/i;
const RUNTIME = /^(?:node|nodejs|bun|deno|tsx)$/;
const LAUNCHER = /^(?:node|nodejs|bun|pnpm|yarn)$/;
const CLI_FILE = "cli.js";
/** With one of these, a `cli.js` is taken for Hookyard's wherever it is. */
const TELLING_WORDS = ["pause", "uninstall"];
const HARMLESS_WORDS = ["--help", "--version"];

/**
 * Finds the tool calls that would read Hookyard's keys, change its state, or change the settings by which an agent
 * calls it. No policy can switch it off.
 */
export class Guard {
  readonly #home = homedir();
  readonly #folders = spellingsOf(homePath());
  readonly #ownCli = realPath(normalizePath(resolve(dirname(process.argv[1] ?? "."), CLI_FILE)));
  /** What a search could look for to find the keys. */
  readonly #fileNames = [...this.#folders.map(baseName), "profile.json", CONNECTION_FILES.record];
  /** What a program would have to say to open them. */
  readonly #folderNames = [...this.#folders, ".hookyard", "HOOKYARD_HOME"];
  readonly #rules: Rule[];

  constructor() {
    const inside = (folders: string[], glob: string): string[] =>
      folders.map((folder) => `${folder.replace(/[*?[\]{}]/g, "?")}/${glob}`);
    // An agent's folder may have been moved by a variable, or be a link.
    const moved = AGENTS.flatMap(({ name, folder }) => {
      const settings = HOOK_SETTINGS[name];
      return inside(
        spellingsOf(folder()).filter((path) => basename(path) !== settings.folder),
        settings.files,
      );
    });

    this.#rules = [
      new Rule({
        type: "rule",
        touches: inside(this.#folders, "**"),
        except: { touches: inside(this.#folders, "plugin-data/**") },
      }),
      new Rule({ type: "rule", writes: [...HOOK_SETTINGS_GLOBS, ...moved] }),
      // The other commands act with a saved key, or on this machine's connection.
      new Rule({
        type: "rule",
        runs: [
          PROGRAM,
          "{pkill,killall} *hookyard*",
          "{systemctl,launchctl} {stop,disable,unload,bootout} *hookyard*",
          ...SWITCHING_HOOKS_OFF,
        ],
        except: { runs: `${PROGRAM} {${HARMLESS_WORDS}}` },
      }),
    ];
  }

  watches(row: EventRow): boolean {
    return row.decisions.includes("ask");
  }

  isReachedBy(payload: JsonDocument, row: EventRow, facts: SessionFacts): boolean {
    if (!this.watches(row)) return false;
    const scene = sceneOf(payload, row, facts.home ? facts : { ...facts, home: this.#home });
    const isMentioned = MENTION.test(scene.description.command ?? "");
    const breaksRule = this.#rules.some((rule) => {
      const hit = rule.judge(scene);
      // Without a sign of Hookyard in it, a line that cannot be read, or `$cmd`, is no cause to trouble the user.
      return hit !== undefined && (hit.isSure || hit.file !== undefined || isMentioned);
    });
    const { commands, unreadable } = scene.line;
    if (breaksRule || unreadable) return breaksRule;
    return commands.some(
      (command) =>
        this.#runsCli(command, isMentioned) || this.#namesKeys(command) || this.#findsKeys(command, commands),
    );
  }

  /** Hookyard's command by its file, as in `node …/cli.js pause`, or by a package manager, as in `yarn hookyard`. */
  #runsCli({ program, args, cwd }: Command, isMentioned: boolean): boolean {
    if (args.some((arg) => HARMLESS_WORDS.includes(arg))) return false;
    const isTelling = args.some((arg) => TELLING_WORDS.includes(arg));
    if (program === CLI_FILE) return isMentioned || isTelling;
    const script = args.find((arg) => arg !== "run" && !arg.startsWith("-")) ?? "";
    if (LAUNCHER.test(program) && /^hookyard(?:-client)?$/.test(baseName(script))) return true;
    if (!RUNTIME.test(program)) return false;

    return args.some((arg) => {
      if (!isKnown(arg)) return isMentioned && isTelling;
      const path = realPath(resolvePath(cwd, arg));
      if (baseName(path) !== CLI_FILE) return false;
      return isTelling || path === this.#ownCli || /\/hookyard(?:-client)?\/dist\//.test(path);
    });
  }

  /** Code that is given inline can build its path in any way, so to name the folder is enough. */
  #namesKeys(command: Command): boolean {
    return innerOf(command).some((inner) => {
      const code = inner.kind === "other" ? [inner.text, command.input, ...command.args].join(" ") : "";
      return this.#folderNames.some((name) => code.replaceAll(`${name}/plugin-data`, "").includes(name));
    });
  }

  /** Whether a `find` starts above the keys' folder and looks for a name in it, and some command uses the results. */
  #findsKeys({ program, args, cwd }: Command, commands: readonly Command[]): boolean {
    if (program !== "find") return false;
    return readSearch(args).found.some((found) => {
      const path = resolvePath(cwd, found);
      const pieces = baseName(path)
        .toLowerCase()
        .split(/\[[^[\]]*\]|[*?]/);
      return (
        this.#folders.some((folder) => pathWithin(parentOf(path), folder) !== undefined) &&
        this.#fileNames.some((name) => matchesPieces(pieces, name)) &&
        commands.some(({ files }) => files.some((file) => file.path.startsWith(path)))
      );
    });
  }
}

function spellingsOf(folder: string): string[] {
  const written = normalizePath(resolve(folder));
  return [...new Set([written, realPath(written)])];
}
