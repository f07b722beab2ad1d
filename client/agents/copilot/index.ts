import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { COPILOT_EVENTS } from "../../../shared/core/agents/copilot/events.ts";
import { type FileEdit, ownFile } from "../file-edit.ts";
import { scriptAgent } from "../script/agent.ts";
import type { Entry } from "../wiring.ts";
import { hooksFile, MANAGED_FOLDER, POLICY_FILE } from "./files.ts";

export const copilot = scriptAgent({
  name: "copilot",
  program: "copilot",
  events: COPILOT_EVENTS,
  announcements: ["SessionStart"],
  projectVariable: "COPILOT_PROJECT_DIR",

  folder: () => resolve(process.env.COPILOT_HOME || join(homedir(), ".copilot")),
  relocation: { variables: (folder) => ({ COPILOT_HOME: folder }), written: ["hooks/hookyard.json"] },
  edits: (folder, entries) => [forwardersIn(hooksFile(folder), entries)],
  checks: () => import("./checks.ts"),

  managedFolder: MANAGED_FOLDER,
  managedEdits: (entries) => [forwardersIn(POLICY_FILE, entries)],
});

/** In Copilot's own syntax, since in a policy file Claude Code's denies every call. */
function forwardersIn(file: string, entries: Entry[]): FileEdit {
  const hooks = entries.map(({ name, command, timeoutSeconds }) => [
    name,
    [{ type: "command", bash: command, timeoutSec: timeoutSeconds }],
  ]);
  return ownFile(file, { version: 1, hooks: Object.fromEntries(hooks) });
}
