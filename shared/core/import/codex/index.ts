import { parse, TomlError } from "smol-toml";
import { MAX_CONFIG_BYTES } from "../../../protocol/limits.ts";
import { isObject } from "../../../util/json/raw.ts";
import { CODEX_TOOLS } from "../../agents/codex/tools.ts";
import { type Path, type Report, UnusableFile } from "../claude-code/report.ts";

// Codex declares hooks as Claude Code does, in hooks.json or under [hooks] in config.toml. Only some names differ.

/** A table's header or an assignment, after any comments. No JSON object or frontmatter starts so. */
const TOML_START = /^(?:\s|#[^\n]*\n)*(?:\[\[?[ \t]*[a-z_]+(?:\..*)?\]|[\w.-]+[ \t]*=)/;
const START_CHARS = 65_536;
const PATCH_TOOL = "apply_patch";
const MODEL_EVENTS = ["PreModelRequest", "PostModelRequest"];

const PATCH_WARNING =
  "A patch reaches this hook as one Write or Edit for each file, with file_path and no command. Check that it reads those.";

export function isToml(text: string): boolean {
  return TOML_START.test(text.slice(0, START_CHARS));
}

/** The hooks of a config.toml, without the trust that Codex keeps among them. Throws an `UnusableFile`. */
export function parseConfig(text: string): { hooks?: unknown } {
  if (text.length > MAX_CONFIG_BYTES)
    throw new UnusableFile([], `The file is over the limit of ${MAX_CONFIG_BYTES} bytes.`);
  try {
    const { hooks } = parse(text.replace(/^\uFEFF/, ""));
    if (!isObject(hooks)) return { hooks };
    const { state: _trust, ...events } = hooks as Record<string, unknown>;
    return Object.keys(events).length > 0 ? { hooks: events } : {};
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, which may hold keys.
    throw new UnusableFile([], `The file is not valid TOML, on line ${error.line}. ${error.message.split("\n", 1)[0]}`);
  }
}

/** Puts what only Codex says into Claude Code's words. Any other file stays as it is. */
export function withoutCodexNames(file: unknown, report: Report): unknown {
  if (!isObject(file) || !isObject(file.hooks)) return file;

  const events = Object.entries(file.hooks).flatMap(([event, groups]) => {
    const path = ["hooks", event];
    if (MODEL_EVENTS.includes(event)) {
      report.warn(path, "Skipped. Only Codex has this event, so leave its hooks in Codex's own file.");
      return [];
    }
    return [[event, Array.isArray(groups) ? groups.map((group, at) => renamed(group, [...path, at], report)) : groups]];
  });
  return { ...file, hooks: Object.fromEntries(events) };
}

function renamed(group: unknown, path: Path, report: Report): unknown {
  if (!isObject(group) || typeof group.matcher !== "string") return group;

  const isNameList = /^[\w|]*$/.test(group.matcher);
  const matcher = group.matcher.replace(/\w+/g, (word) => {
    if (word !== PATCH_TOOL) return CODEX_TOOLS.get(word)?.as ?? word;
    report.warn([...path, "matcher"], PATCH_WARNING);
    return isNameList ? "Edit|Write" : "(?:Edit|Write)";
  });
  if (matcher === group.matcher) return group;
  return { ...group, matcher: isNameList ? [...new Set(matcher.split("|"))].join("|") : matcher };
}
