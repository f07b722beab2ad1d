import { type Failure, failed } from "../../../protocol/outcome.ts";
import type { Limits } from "../../sandbox/engine.ts";
import { type Fault, HOOK_FILE } from "../../sandbox/sandbox.ts";
import { type Position, placeNamer } from "./line-table.ts";

const FRAME = new RegExp(`^ +at (?:(.*) \\()?${HOOK_FILE}:(\\d+):(\\d+)\\)?$`, "gm");
const MISSING_MODULE = /could not load module (?:filename )?('.*')/;
const FILE_NAME = /^[^\n(){}=]+\.[cm]?[jt]s$/;
const LOOP = /\b(?:(?:for|while)\s*\(|do\s*\{)/;
const MIB = 1024 * 1024;

/** The failure with its cause and line, and the rest of the stack as a note. */
export function failureOf(fault: Fault, source: string, limits: Limits): Failure & { notes: string[] } {
  const frames = framesOf(fault, source);
  const at = frames[0] ? ` at ${frames[0].place}` : "";
  const calls = frames.map(({ name, place }) => (name ? `${name} (${place})` : place));
  const notes = frames.length > 1 ? [`Stack: ${calls.join(" < ")}`] : [];

  switch (fault.kind) {
    case "fuel":
      return { ...failed("out_of_fuel", `The code ran out of fuel${at}. Look for a loop that does not end.`), notes };
    case "memory": {
      const limit = Math.floor(limits.memoryBytes / MIB);
      return { ...failed("out_of_memory", `The code ran out of its ${limit} MiB of memory${at}.`), notes };
    }
    case "threw":
      return { ...failed("code_error", `The code threw${at}: ${fault.message}`), notes };
    case "unusable":
      return { ...failed("code_error", `${fault.message}.`), notes };
  }
}

/** Why code cannot be saved. */
export function refusalOf(fault: Fault, source: string): string {
  if (FILE_NAME.test(source)) return "This names a file, and is not code. Have the CLI read it: handler.source=@FILE";
  if (fault.kind === "fuel" || fault.kind === "memory") return "The code is too complex to compile";
  const missing = MISSING_MODULE.exec(fault.message)?.[1];
  if (missing) return `The code imports ${missing}. Have the CLI bundle it: handler.source=@FILE`;

  const [frame] = framesOf(fault, source);
  return frame ? `At ${frame.place}: ${fault.message}` : fault.message;
}

function framesOf({ kind, stack }: Fault, source: string): { name: string | undefined; place: string }[] {
  const nameOf = placeNamer(source);
  return [...stack.matchAll(FRAME)].map(({ 1: name, 2: line, 3: column, index }) => {
    const position = { line: Number(line), column: Number(column) };
    const wasLooping = kind === "fuel" && index === 0;
    return {
      name: name?.startsWith("<") ? undefined : name,
      place: nameOf(wasLooping ? loopFrom(position, source) : position),
    };
  });
}

/**
 * QuickJS keeps no position for the head of a loop, and gives that of the last statement before it. So this looks on
 * from there, to the end of the block. If the statement was itself in a loop, the one found is part of that loop.
 */
function loopFrom(position: Position, source: string): Position {
  const lines = source.split("\n");
  if (LOOP.test(lines[position.line - 1] ?? "")) return position;

  let depth = 0;
  for (let line = position.line; line <= lines.length && depth >= 0; line++) {
    const text = lines[line - 1] ?? "";
    const column = text.search(LOOP) + 1;
    if (column > 0) return { line, column };
    depth += text.split("{").length - text.split("}").length;
    // The function that began on the first line has ended.
    if (depth === 0 && text.startsWith("}")) break;
  }
  // A loop with an empty body can also be given the position of the statement after it.
  const column = (lines[position.line - 2] ?? "").search(LOOP) + 1;
  return column > 0 ? { line: position.line - 1, column } : position;
}
