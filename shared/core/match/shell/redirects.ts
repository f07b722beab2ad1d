import type { Redirection } from "unbash";
import { type FileUse, type Stream, UNKNOWN } from "./command.ts";
import { resolvePath } from "./paths.ts";
import { type Expansion, expandText, joinParts } from "./words.ts";

interface Redirects {
  files: FileUse[];
  /** What takes the place of standard input. */
  input: Stream | undefined;
  /** The file that standard output goes to. */
  saved: { path: string; appends: boolean } | undefined;
}

/** What one command's redirections come to. `written` has what the line has put in files so far. */
export function readRedirects(
  redirects: readonly Redirection[],
  cwd: string,
  around: Expansion,
  written: ReadonlyMap<string, Stream>,
): Redirects {
  const files: FileUse[] = [];
  let input: Stream | undefined;
  let saved: Redirects["saved"];

  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") {
      const { parts, text } = redirect.body;
      input = { text: parts ? joinParts(parts, around) : text, from: around.from };
      continue;
    }
    const target = redirect.target ? expandText(redirect.target, around) : "";
    const path = resolvePath(cwd, target);
    if (redirect.type === "HereString") input = { text: target, from: around.from };
    else if (redirect.operator.endsWith("&") && /^(?:\d+|-)$/.test(target)) continue;
    else if (redirect.operator === "<") {
      files.push({ path, access: "read" });
      input = written.get(path) ?? { text: UNKNOWN, from: [] };
    } else {
      files.push({ path, access: "write" });
      const isOutput = redirect.descriptor?.type !== "FileDescriptor" || redirect.descriptor.value === 1;
      if (isOutput) saved = { path, appends: redirect.operator.endsWith(">>") };
    }
  }
  return { files, input, saved };
}
