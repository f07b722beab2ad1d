import { basename } from "node:path";
import type * as z from "zod";
import { globSource } from "../../../shared/core/match/glob.ts";
import { compileRegex } from "../../../shared/core/match/regex.ts";
import type { PROJECT_TOOLS } from "../../../shared/protocol/project-tools.ts";
import { shorten } from "../../base/output.ts";
import type { Project } from "./project.ts";

type Input<Tool extends keyof typeof PROJECT_TOOLS> = z.infer<(typeof PROJECT_TOOLS)[Tool]>;

/** @limit Model hooks: One result of Read, Grep or Glob */
const MAX_OUTPUT_CHARS = 50_000;
const MAX_LINE_CHARS = 2000;

export async function read(project: Project, { file_path, offset, limit }: Input<"Read">): Promise<string> {
  const lines = splitLines(await project.text(await project.locate(file_path)));
  const first = Math.max(offset ?? 1, 1);

  async function* numbered(): AsyncGenerator<string> {
    const last = Math.min(lines.length, first - 1 + (limit ?? lines.length));
    for (let number = first; number <= last; number++) yield `${number}\t${lines[number - 1]}`;
  }
  return (await collect(numbered(), "Read on with offset.")) || `The file has ${lines.length} lines.`;
}

export async function grep(project: Project, input: Input<"Grep">): Promise<string> {
  const start = await project.locate(input.path ?? ".");
  const matches = compileRegex(input.pattern, { ignoreCase: input["-i"] });
  const wanted = compileGlob(input.glob ?? "*");
  let unread = 0;

  async function* hits(): AsyncGenerator<string> {
    for await (const file of project.files(start)) {
      if (!wanted(basename(file)) && !wanted(project.nameOf(file, start))) continue;

      const text = await project.text(file).catch(() => undefined);
      if (text === undefined) unread++;
      for (const [index, line] of splitLines(text ?? "").entries()) {
        if (matches(line)) yield `${project.nameOf(file)}:${index + 1}:${line}`;
      }
    }
  }
  const found = (await collect(hits(), "Narrow the search.")) || "No line matches.";
  return unread === 0 ? found : `${found}\n[Files passed over as binary, too large or unreadable: ${unread}.]`;
}

export async function glob(project: Project, { pattern, path }: Input<"Glob">): Promise<string> {
  // The directories that the pattern spells out are a path like any other, and may be absolute or hold `..`.
  const directory = /^(?:[^*?[{/]*\/)*/.exec(pattern)?.[0] ?? "";
  const start = await project.locate(directory.startsWith("/") ? directory : `${path ?? "."}/${directory}`);
  const wanted = compileGlob(pattern.slice(directory.length) || "*");

  async function* names(): AsyncGenerator<string> {
    for await (const file of project.files(start)) {
      if (wanted(project.nameOf(file, start))) yield project.nameOf(file);
    }
  }
  return (await collect(names(), "Narrow the pattern.")) || "No file matches.";
}

function compileGlob(pattern: string): (path: string) => boolean {
  return compileRegex(`^${globSource(pattern, { braces: true })}$`);
}

function splitLines(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

/** Joins as many lines as fit, and says so wherever it leaves something out. */
async function collect(lines: AsyncIterable<string>, advice: string): Promise<string> {
  let output = "";
  for await (const line of lines) {
    if (output.length > MAX_OUTPUT_CHARS) return `${output}[There is more. ${advice}]`;
    output += `${shorten(line, MAX_LINE_CHARS)}\n`;
  }
  return output.slice(0, -1);
}
