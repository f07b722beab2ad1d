import { accessSync, closeSync, constants, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { findProgram } from "../base/find-program.ts";
import { quote } from "../base/quote.ts";
import type { Launch } from "./hook-process.ts";
import { SH } from "./launch.ts";

/** A shell may drop any other variable. */
const SHELL_VARIABLE = /^[a-z_]\w*$/i;
const INTERPRETER = /^#![ \t]*([^ \t\n]+)/;
const MAX_INTERPRETER_LINE_BYTES = 256;

/**
 * Has a shell start an exec-form command in its own place, because only a shell can enrol with the reaper before it
 * does anything. A program that cannot start is left as it is, so that the system says why.
 */
export function throughShell(launch: Launch): Launch {
  const { file, args, script, cwd, env } = launch;
  if (script !== undefined || process.platform === "win32") return launch;
  if (!Object.keys(env).every((name) => SHELL_VARIABLE.test(name)) || !canStart(launch)) return launch;
  return { file: SH, args: ["-c"], script: `exec ${[file, ...args].map(quote).join(" ")}`, cwd, env };
}

function canStart(launch: Launch): boolean {
  const program = findProgram(launch.file, launch);
  if (!program) return false;

  try {
    for (const path of [program, interpreterOf(program)]) {
      if (path) accessSync(resolve(launch.cwd, path), constants.X_OK);
    }
    return true;
  } catch {
    return false;
  }
}

function interpreterOf(program: string): string | undefined {
  const head = Buffer.alloc(MAX_INTERPRETER_LINE_BYTES);
  const descriptor = openSync(program, "r");
  try {
    return INTERPRETER.exec(head.toString("utf8", 0, readSync(descriptor, head)))?.[1];
  } finally {
    closeSync(descriptor);
  }
}
