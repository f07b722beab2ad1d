import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { findProgram } from "./find-program.ts";

/** Runs the Node that is named first or, once an upgrade has removed it, the one on the PATH. */
const ANY_NODE = '[ -x "$0" ] && exec "$0" "$@"; exec node "$@"';

/** The words of a command that runs Node with these arguments, and goes on doing so after an upgrade of Node. */
export function nodeCommand(...args: string[]): string[] {
  const words = [lastingNodePath(), ...args];
  return process.platform === "win32" ? words : ["/bin/sh", "-c", ANY_NODE, ...words];
}

/** The folder of Hookyard's built programs, given the path of one of them or of a link to it. */
export function programsBeside(program: string): string {
  return dirname(realpathSync(program));
}

/**
 * A full path, since the client may be started where a version manager has not put Node on the PATH. A link such as
 * `bin/node` outlasts the versioned folder that it points to.
 */
function lastingNodePath(): string {
  const onPath = findProgram("node", { cwd: process.cwd(), env: process.env });
  return onPath && realpathSync(onPath) === realpathSync(process.execPath) ? onPath : process.execPath;
}
