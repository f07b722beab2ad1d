import type { Places, ShellLine } from "./command.ts";
import { Reader } from "./reader.ts";

export type { Access, Command, FileUse, Places, ShellLine } from "./command.ts";

/**
 * The commands that a shell would run for a line, with every branch taken. Nothing is run and no file is looked at.
 * The work is bounded, and where the bound or bad syntax cuts it short, the result says so.
 */
export function readShell(source: string, places: Places): ShellLine {
  return new Reader(places).read(source);
}
