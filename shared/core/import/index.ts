import type { MarkdownKind } from "../../protocol/import.ts";
import { readMarkdownFile } from "./claude-code/frontmatter.ts";
import { readHooks, type SettingsFile } from "./claude-code/index.ts";
import { parseJson } from "./claude-code/json.ts";
import { isToml, parseConfig, withoutCodexNames } from "./codex/index.ts";

// A device reads Claude Code's settings only, and loads neither this file nor its libraries.

/** Reads any file that can declare hooks: JSON, Codex's TOML, or a skill's, command's or agent's Markdown. */
export function readHookFile(text: string, kind?: MarkdownKind): SettingsFile {
  if (kind !== undefined || text.trimStart().startsWith("---")) return readMarkdownFile(text, kind);
  return readHooks((report) => {
    const file = isToml(text) ? parseConfig(text) : parseJson(text, report);
    return { file: withoutCodexNames(file, report), owner: { kind: "settings" } };
  });
}
