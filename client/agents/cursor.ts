import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Finding, note } from "./findings.ts";
import { programOf } from "./presence.ts";

const PROGRAMS = ["cursor", "cursor-agent"];

/** Cursor has no adapter. It loads Claude Code's settings, so its user could well take it to be covered. */
export function examineCursor(): Finding[] {
  const isPresent = existsSync(join(homedir(), ".cursor")) || PROGRAMS.some((program) => programOf({ program }));
  return isPresent ? [note("Cursor is not governed: its calls are neither judged nor traced.")] : [];
}
