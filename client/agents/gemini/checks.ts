import { join, sep } from "node:path";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { type Finding, nativeHook, note, problem } from "../findings.ts";
import { forwardersIn, handlersIn, loadSettings } from "../hooks-file.ts";
import { EXTENSION, extensionHooksFile, MANAGED_FOLDER, settingsFile } from "./files.ts";

export async function examine(root: string, folder: string): Promise<Finding[]> {
  // Weakest first.
  const files = [
    join(MANAGED_FOLDER, "system-defaults.json"),
    ...[folder, join(root, ".gemini"), MANAGED_FOLDER].map(settingsFile),
  ];
  const layers = [...new Set(files)].map((file) => {
    const settings = loadSettings(file);
    const { enabled, disabled } = Object(settings.hooksConfig);
    return { file, handlers: handlersIn(settings), enabled, disabled: [disabled].flat() };
  });
  const names = [extensionHooksFile(folder), settingsFile(MANAGED_FOLDER)]
    .flatMap((file) => forwardersIn(loadSettings(file)))
    .map(({ handler }) => handler.name);
  const deciding = layers.findLast(({ enabled }) => enabled !== undefined);

  return [
    ...(deciding?.enabled === false
      ? [problem(`${deciding.file} sets hooksConfig.enabled to false, so no forwarder runs.`, "Remove it.")]
      : []),
    ...layers
      .filter(({ disabled }) => disabled.some((name) => names.includes(name)))
      .map(({ file }) => problem(`hooksConfig.disabled in ${file} names a forwarder.`, "Take it off that list.")),
    ...(isExtensionOff(root, folder)
      ? [
          problem(
            "Gemini CLI has Hookyard's extension switched off here.",
            `Run: gemini extensions enable ${EXTENSION}`,
          ),
        ]
      : []),
    note("Gemini CLI forwards nothing if it is started with --sandbox, or with --extensions that leaves hookyard out."),
    ...layers.flatMap(({ file, handlers }) =>
      handlers.filter(({ handler }) => !isInstalled(handler)).map(({ event }) => nativeHook(event, file)),
    ),
  ];
}

/** Each override is a folder, with `*` for those below it and `!` to switch off. The last that applies decides. */
function isExtensionOff(root: string, folder: string): boolean {
  const { overrides = [] } = Object(loadSettings(join(folder, "extensions", "extension-enablement.json"))[EXTENSION]);
  const applying = [overrides]
    .flat()
    .map(String)
    .findLast((rule) => {
      const path = rule.replace(/^!|\*$/g, "");
      return rule.endsWith("*") ? (root + sep).startsWith(path) : root + sep === path;
    });
  return applying?.startsWith("!") ?? false;
}
