import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FORWARDER_MARK } from "../../shared/core/formats/claude-code/forwarder.ts";
import { type ConnectionRef, connectionId, connectionPath } from "../base/connections.ts";
import { writePrivateFile } from "../base/files.ts";
import { nodeCommand, programsBeside } from "../base/node-command.ts";
import { homePath } from "../base/profile.ts";
import { quote } from "../base/quote.ts";

export const RELAY_JOB = "relay";

/**
 * Puts the launcher in place, and returns the words that start a command forwarder through it. A forwarding script
 * knows only the connection's folder, so that gets a way to the launcher too.
 */
export function installProgram(hookyardCommand: string, connection: ConnectionRef): string[] {
  const launcher = homePath(`${FORWARDER_MARK}.mjs`);
  writePrivateFile(launcher, readFileSync(join(programsBeside(hookyardCommand), "hookyard-launcher.js"), "utf8"));

  const program = nodeCommand(launcher, hookyardCommand);
  const relay = [...program, RELAY_JOB, homePath(), connectionId(connection)];
  writePrivateFile(connectionPath(connection, "relay"), `exec ${relay.map(quote).join(" ")} "$@"\n`);
  return program;
}
