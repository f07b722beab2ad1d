import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FORWARDER_MARK } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { writePrivateFile } from "../../base/files.ts";
import { nodeCommand, programsBeside } from "../../base/node-command.ts";
import { homePath } from "../../base/profile.ts";

/** Puts the launcher in place, and returns the words that start a command forwarder through it. */
export function installProgram(hookyardCommand: string): string[] {
  const launcher = homePath("claude-code", `${FORWARDER_MARK}.mjs`);
  writePrivateFile(launcher, readFileSync(join(programsBeside(hookyardCommand), "hookyard-launcher.js"), "utf8"));
  return nodeCommand(launcher, hookyardCommand);
}
