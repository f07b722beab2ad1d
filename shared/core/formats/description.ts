import { isObject } from "../../util/json/raw.ts";
import type { Access, FileUse } from "../match/shell/index.ts";

/** What an event is about, in terms that no format owns. Rules look at nothing else. */
export interface Description {
  /** The shell line that a tool runs. */
  command?: string | undefined;
  cwd?: string | undefined;
  /** The files that a tool uses by itself, with paths as they were written. */
  files: FileUse[];
  /** The text that the event brings: a prompt, a tool's input, or after the call its output. */
  texts(): readonly string[];
}

const PATH_ARGUMENT =
  /^(?:(?:\w+_)?(?:path|file|filename|dir|directory)s?|\w*[a-z](?:Path|File)s?|filepath|source|destination|uri)$/;
const ACCESS_BY_VERB: [RegExp, Access[]][] = [
  [/^(?:list|ls|stat|exists|tree|info|glob)$/, []],
  [/^(?:delete|remove|rm|unlink)$/, ["delete"]],
  [/^(?:write|create|save|append|mkdir)$/, ["write"]],
  [/^(?:edit|update|patch|replace|move|rename|copy)$/, ["read", "write"]],
];

/** For a tool that no format knows. Its arguments' names tell which are paths, and its own name what it does to them. */
export function filesOfUnknownTool(tool: string, input: unknown): FileUse[] {
  if (!isObject(input)) return [];
  const paths = Object.entries(input).flatMap(([name, value]) =>
    PATH_ARGUMENT.test(name) ? [value].flat().filter((path) => typeof path === "string") : [],
  );
  if (paths.length === 0) return [];

  const words = tool.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  const accesses = ACCESS_BY_VERB.find(([verb]) => words.some((word) => verb.test(word)))?.[1] ?? ["read"];
  return paths
    .map((path) => path.replace(/^file:\/\//, ""))
    .filter((path) => path !== "" && !path.includes("://"))
    .flatMap((path) => accesses.map((access) => ({ path, access, recursive: true })));
}

/** The shell line in a tool's arguments, if it has one. A list of words is quoted into one. */
export function commandIn(input: unknown): string | undefined {
  const command = isObject(input) ? (input.command ?? input.cmd) : undefined;
  if (!Array.isArray(command)) return typeof command === "string" ? command : undefined;
  return command.map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(" ");
}

/** The texts of a JSON value, collected on first use. */
export function textsOnce(content: () => unknown): Description["texts"] {
  let texts: string[] | undefined;
  return () => {
    texts ??= textsIn(content());
    return texts;
  };
}

/** A member as `name: value`, if its name may be all that shows the value to be a secret. */
export function labelled(key: string, value: string): string | undefined {
  return /key$|token$|password$|secret$/i.test(key) ? `${key}: ${value}` : undefined;
}

/** Whole numbers count too, as one may be a card's. */
function textsIn(value: unknown, found: string[] = []): string[] {
  if (typeof value === "string") found.push(value);
  else if (Number.isSafeInteger(value)) found.push(String(value));
  else if (typeof value === "object" && value !== null) {
    for (const [key, member] of Object.entries(value)) {
      textsIn(member, found);
      if (typeof member === "string") textsIn(labelled(key, member), found);
    }
  }
  return found;
}
