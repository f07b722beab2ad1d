/** Stands in a word for text that is known only when the line runs. No real argument can hold a NUL. */
export const UNKNOWN = "\0";
/** A whole argument that is unknown and unquoted, and so may turn into any number of words, options among them. */
export const ANY_WORDS = `${UNKNOWN}...`;
/** The glob for a name that is unknown, but is neither empty nor an option nor a way out of its directory. */
export const SOME_NAME = "?*";

export type Access = "read" | "write" | "delete";

export interface FileUse {
  /** Absolute and normalized, unless it starts with `UNKNOWN`. Globs are left as written. */
  path: string;
  access: Access;
  /** If the path is a directory, everything in it is used too. */
  recursive?: boolean;
  /** The line might not use this file after all. */
  unsure?: boolean;
}

/** One program that a line runs. Both `sudo` and `rm` are commands of `sudo rm x`. */
export interface Command {
  /** Without its directory and in lower case, as macOS finds `RM` too. Empty for a bare redirection. */
  program: string;
  /** With quotes removed and variables, `~` and braces expanded. */
  args: string[];
  cwd: string;
  /** Those that its arguments and its redirections name. */
  files: FileUse[];
  /** What it reads from a pipe or a here-document. */
  input?: string | undefined;
  /** The places in the list of the commands whose output reaches its input. */
  inputFrom: readonly number[];
  /** The same for the output that it runs as code, as `sh` does in `curl … | sh`. */
  codeFrom: readonly number[];
}

export interface ShellLine {
  /** In the order in which they would start. */
  commands: Command[];
  /** Why the list may be incomplete. It completes the sentence "The command ...". */
  unreadable?: string | undefined;
}

/** Absolute, normalized directories. */
export interface Places {
  cwd: string;
  home: string;
  projectRoot?: string | undefined;
}

/** Text on its way through a line, and the places of the commands that had a part in it. */
export interface Stream {
  text: string;
  from: readonly number[];
}

export function isKnown(word: string): boolean {
  return !word.includes(UNKNOWN);
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function programName(word: string): string {
  // In zsh, `=rm` stands for the path of `rm`.
  return baseName(word)
    .toLowerCase()
    .replace(/^=|\.exe$/g, "");
}

/** Tables of programs and options are written as words with spaces between them. */
export function wordSet(words: string): Set<string> {
  return new Set(words.split(/\s+/).filter(Boolean));
}

/** A table whose keys each name several programs. */
export function byProgram<Value>(table: Record<string, Value>): Map<string, Value> {
  return new Map(Object.entries(table).flatMap(([names, value]) => [...wordSet(names)].map((name) => [name, value])));
}
