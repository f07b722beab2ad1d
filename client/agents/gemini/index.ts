import { dirname, join } from "node:path";
import { GEMINI_EVENTS } from "../../../shared/core/agents/gemini/events.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { insertAt, nodeAt } from "../../base/json-edit.ts";
import { type FileEdit, type Group, hooksOf, ownFile, sharedHooksFile } from "../file-edit.ts";
import { editing } from "../hooks-file.ts";
import { scriptAgent } from "../script/agent.ts";
import { SCRIPT_NAME } from "../script/text.ts";
import type { Entry } from "../wiring.ts";
import { EXTENSION, extensionHooksFile, MANAGED_FOLDER, settingsFile, userFolder } from "./files.ts";

const MANIFEST = { name: EXTENSION, version: "1.0.0", description: `Passes events to ${SCRIPT_NAME}.` };
const SWITCH = ["hooksConfig", "enabled"];

export const gemini = scriptAgent({
  name: "gemini",
  program: "gemini",
  events: GEMINI_EVENTS,
  announcements: ["SessionStart"],
  projectVariable: "GEMINI_PROJECT_DIR",

  folder: userFolder,
  relocation: {
    variables: (folder) => ({ GEMINI_CLI_HOME: dirname(folder) }),
    written: [`extensions/${EXTENSION}/gemini-extension.json`, `extensions/${EXTENSION}/hooks/hooks.json`],
  },
  // In a folder that is not trusted, Gemini drops the hooks of every settings file, and keeps those of extensions.
  edits: (folder, entries) => [
    ownFile(join(folder, "extensions", EXTENSION, "gemini-extension.json"), MANIFEST),
    ownFile(extensionHooksFile(folder), { hooks: hooksOf(entries.map(groupOf)) }),
  ],
  checks: () => import("./checks.ts"),

  managedFolder: MANAGED_FOLDER,
  managedEdits: (entries) => [withHooksOn(sharedHooksFile(settingsFile(MANAGED_FOLDER), entries.map(groupOf)))],
  managedLimit:
    "Gemini CLI lets a trusted project switch off a hook by name, and runs no system hook in an untrusted folder. " +
    "The forwarders in each user's extension cover both.",
});

function groupOf({ name: event, matcher, command, timeoutSeconds }: Entry): Group {
  // A project can switch off any hook by its name. This one follows from the user's paths, so no repository lists it.
  const name = `hookyard-${digestOf(command).slice(0, 8)}`;
  // Without SHLVL, bash reads ~/.bashrc, and a greeting there would void the answer.
  return {
    event,
    matcher,
    handler: { type: "command", name, command, timeout: timeoutSeconds * 1000, env: { SHLVL: "1" } },
  };
}

/** A system-level `true` is what overrides a user's or a project's `false`. */
function withHooksOn(edit: FileEdit): FileEdit {
  const switchOn = (json: string): string => {
    const { value } = nodeAt(json, SWITCH) ?? {};
    if (value === false) throw new Error(`${edit.path} sets ${SWITCH.join(".")} to false. Remove that first.`);
    return value === undefined ? insertAt(json, SWITCH, true) : json;
  };
  return {
    ...edit,
    isApplied: (text) => edit.isApplied(text) && nodeAt(text, SWITCH)?.value === true,
    apply: (text) => editing(edit.apply(text), switchOn),
  };
}
