import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { CODEX_EVENTS } from "../../../shared/core/agents/codex/events.ts";
import { type FileEdit, sharedHooksFile } from "../file-edit.ts";
import { BOM } from "../hooks-file.ts";
import { scriptAgent } from "../script/agent.ts";
import type { Entry } from "../wiring.ts";
import { hooksFile, MANAGED_FOLDER, REQUIREMENTS_FILE } from "./files.ts";
import { pinHooksOn } from "./requirements.ts";
import { moveTrust, trust } from "./trust.ts";

/** Codex warns at each start of a longer timeout on these. */
const BRIEF = { events: ["SessionEnd", "Interrupt"], timeoutSeconds: 3 };

export const codex = scriptAgent({
  name: "codex",
  program: "codex",
  events: CODEX_EVENTS,
  announcements: ["SessionStart"],

  folder: () => resolve(process.env.CODEX_HOME || join(homedir(), ".codex")),
  relocation: {
    variables: (folder) => ({ CODEX_HOME: folder }),
    written: ["hooks.json", "config.toml"],
    adapt: moveTrust,
  },
  edits: (folder, entries) => [forwardersIn(folder, entries)],
  approval: trust,
  checks: () => import("./checks.ts"),

  managedFolder: MANAGED_FOLDER,
  managedEdits: (entries) => [pinHooksOn(REQUIREMENTS_FILE), forwardersIn(MANAGED_FOLDER, entries)],
});

function forwardersIn(folder: string, entries: Entry[]): FileEdit {
  const groups = entries.map(({ name, matcher, command, timeoutSeconds, isGate }) => {
    const timeout = BRIEF.events.includes(name) ? BRIEF.timeoutSeconds : timeoutSeconds;
    // The script answers for its own failures. This is for when it is killed.
    return {
      event: name,
      matcher,
      handler: { type: "command", command, timeout, ...(isGate && { onFailure: "block" }) },
    };
  });
  return withoutBom(sharedHooksFile(hooksFile(folder), groups));
}

/** Codex drops a whole file that starts with a byte order mark. */
function withoutBom(edit: FileEdit): FileEdit {
  return {
    ...edit,
    isApplied: (text) => !text.startsWith(BOM) && edit.isApplied(text),
    apply: (text) => edit.apply(text.startsWith(BOM) ? text.slice(1) : text),
  };
}
