import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { namesIn } from "../../base/files.ts";
import { type Finding, nativeHook, problem } from "../findings.ts";
import { loadSettings } from "../hooks-file.ts";
import { POLICY_FILE } from "./files.ts";

/** Copilot reads a trusted project's Claude Code settings as well as its own. */
const PROJECT_FOLDERS = [".claude", join(".github", "copilot")];

export async function examine(directory: string, folder: string): Promise<Finding[]> {
  const root = gitRootOf(directory) ?? directory;
  const settingsFiles = [
    join(folder, "settings.json"),
    ...PROJECT_FOLDERS.flatMap((name) =>
      ["settings.json", "settings.local.json"].map((file) => join(root, name, file)),
    ),
  ];
  const hookFiles = [join(folder, "hooks"), join(root, ".github", "hooks")].flatMap(jsonFilesIn);

  return [
    ...settingsFiles
      .filter((file) => loadSettings(file).disableAllHooks === true && !existsSync(POLICY_FILE))
      .map((file) => problem(`${file} sets disableAllHooks, so Copilot CLI runs no forwarder.`, "Remove it.")),
    ...hookFiles.flatMap((file) =>
      Object.entries(Object(loadSettings(file).hooks))
        .filter(([, handlers]) => [handlers].flat().some((handler) => !isInstalled({ command: Object(handler).bash })))
        .map(([event]) => nativeHook(event, file)),
    ),
  ];
}

function jsonFilesIn(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(folder, name));
}

function gitRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : gitRootOf(dirname(folder));
}
