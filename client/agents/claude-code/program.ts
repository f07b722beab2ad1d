import { readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { FORWARDER_MARK } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { writePrivateFile } from "../../base/files.ts";
import { findProgram } from "../../base/find-program.ts";
import { homePath } from "../../base/profile.ts";

/** Runs the Node that is named first or, once an upgrade has removed it, the one on the PATH. */
const ANY_NODE = '[ -x "$0" ] && exec "$0" "$@"; exec node "$@"';

/** Puts the launcher in place, and returns the words that start a command forwarder through it. */
export function installProgram(): string[] {
  const command = process.argv[1] as string;
  const launcher = homePath("claude-code", `${FORWARDER_MARK}.mjs`);
  writePrivateFile(launcher, readFileSync(join(dirname(realpathSync(command)), "hookyard-launcher.js"), "utf8"));

  const words = [lastingNodePath(), launcher, command];
  return process.platform === "win32" ? words : ["/bin/sh", "-c", ANY_NODE, ...words];
}

/**
 * A full path, since the client may be started where a version manager has not put Node on the PATH. A link such as
 * `bin/node` outlasts the versioned folder that it points to.
 */
function lastingNodePath(): string {
  const onPath = findProgram("node", { cwd: process.cwd(), env: process.env });
  return onPath && realpathSync(onPath) === realpathSync(process.execPath) ? onPath : process.execPath;
}
