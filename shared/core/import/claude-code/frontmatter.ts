import { parseDocument } from "yaml";
import { messageOf } from "../../../protocol/errors.ts";
import type { MarkdownKind } from "../../../protocol/import.ts";
import { isObject } from "../../../util/json/raw.ts";
import { readHooks, type SettingsFile } from "./index.ts";
import { parseJson } from "./json.ts";
import type { Owner } from "./owner.ts";
import { type Report, UnusableFile } from "./report.ts";

/**
 * The parser's search for repeated keys takes quadratic time.
 * @limit Imports: A skill's or an agent's frontmatter
 */
const MAX_FRONTMATTER_CHARS = 65_536;
const FENCE = /^---[ \t]*$/;
const TOP_LEVEL_KEY = /^["']?([\w-]+)["']? *:/;
/** A skill has none of these. */
const AGENT_KEYS = ["tools", "disallowedTools", "permissionMode", "maxTurns", "skills", "mcpServers", "color"];

/** Reads a skill's, command's or agent's Markdown. */
export function readMarkdownFile(text: string, kind?: MarkdownKind): SettingsFile {
  return readHooks((report) => {
    const lines = frontmatterOf(text);
    const { hooks, name } = parseFrontmatter(lines, report);
    const isAgent = kind ? kind === "agent" : lines.some((line) => AGENT_KEYS.includes(keyOf(line) ?? ""));
    const owner = isAgent ? agentNamed(name) : ({ kind: "skill" } as const);

    if (hooks !== undefined) report.warn(["hooks"], scopeOf(owner, kind === undefined));
    return { file: { hooks }, owner };
  });
}

/** The lines before the closing fence. The opening one is blank, so that each line keeps its number. */
function frontmatterOf(text: string): string[] {
  const lines = text
    .replace(/^\uFEFF/, "")
    .slice(0, MAX_FRONTMATTER_CHARS)
    .split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trim() !== "");
  if (!FENCE.test(lines[start] ?? "")) throw unusable('The file has no frontmatter. Its first line must be "---".');

  const end = lines.findIndex((line, index) => index > start && FENCE.test(line));
  if (end === -1) throw unusable(`No line "---" ends the frontmatter within ${MAX_FRONTMATTER_CHARS} characters.`);
  return lines.slice(0, end).with(start, "");
}

function parseFrontmatter(lines: string[], report: Report): Record<string, unknown> {
  const parse = (kept: string[]): ReturnType<typeof parseDocument> => parseDocument(kept.join("\n"), { merge: true });
  const whole = parse(lines);
  // A description often holds a colon that YAML refuses and Claude Code accepts.
  const document = whole.errors.length === 0 ? whole : parse(onlyKeys(lines, ["name", "hooks"]));

  const [error] = document.errors;
  if (error) {
    const advice = 'Indent with spaces, and put single quotes around a command that starts with " or holds ": ".';
    throw unusable(`The frontmatter is not valid YAML. ${error.message.split(/:?\n/, 1)[0]}. ${advice}`);
  }

  let json: string;
  try {
    json = JSON.stringify(document.toJS() ?? {});
  } catch (error) {
    throw unusable(`The frontmatter's aliases cannot be resolved. ${messageOf(error).split("\n", 1)[0]}.`);
  }
  const value = parseJson(json, report);
  if (!isObject(value)) throw unusable('Expected keys in the frontmatter, such as "name:" and "hooks:".');
  return value;
}

/** Blanks the lines that belong to any other top-level key. */
function onlyKeys(lines: string[], keys: string[]): string[] {
  let current: string | undefined;
  return lines.map((line) => {
    current = keyOf(line) ?? current;
    return current === undefined || keys.includes(current) ? line : "";
  });
}

function keyOf(line: string): string | undefined {
  return TOP_LEVEL_KEY.exec(line)?.[1];
}

function agentNamed(name: unknown): Owner {
  if (typeof name === "string" && /^.{1,200}$/.test(name)) return { kind: "agent", name };
  throw new UnusableFile(["name"], 'An agent needs a "name", by which its events are told from others.');
}

function scopeOf(owner: Owner, isGuess: boolean): string {
  const scope =
    owner.kind === "agent"
      ? `These hooks run only inside the agent "${owner.name}".`
      : "Claude Code starts a skill's hooks when the skill is used. Imported, they run from the start of every session.";
  const other = owner.kind === "agent" ? "skill" : "agent";
  return isGuess ? `${scope} If that is the wrong kind of file, import it with the kind "${other}".` : scope;
}

function unusable(message: string): UnusableFile {
  return new UnusableFile([], message);
}
