import { messageOf } from "../../../shared/protocol/errors.ts";
import { count } from "../../base/output.ts";
import { type Finding, nativeHook, note, problem } from "../findings.ts";
import { isInstalled } from "../hooks-file.ts";
import { askCodex, type Listing } from "./app-server.ts";
import { hooksFile, REQUIREMENTS_FILE } from "./files.ts";
import { HOW_TO_TRUST, isOwnForwarder, isUntrusted, trust } from "./trust.ts";

export async function examine(root: string, folder: string): Promise<Finding[]> {
  try {
    return examineListing(await askCodex(folder, (codex) => codex.listHooks(root)), folder);
  } catch (error) {
    const unknown = note(`Codex cannot be asked which hooks it loads. ${messageOf(error)}`);
    return trust.isGiven(folder) ? [unknown] : [unknown, problem("Codex does not trust the forwarders.", HOW_TO_TRUST)];
  }
}

function examineListing({ hooks, warnings, errors }: Listing, folder: string): Finding[] {
  const complaints = [...errors.map(({ message }) => message), ...warnings].map((text) => note(`Codex says: ${text}`));
  const forwarders = hooks.filter(({ command }) => isInstalled({ command }));
  if (forwarders.length === 0) {
    const fix =
      `Look for features.hooks = false in a config.toml, allow_managed_hooks_only in ${REQUIREMENTS_FILE}, ` +
      `or a comment, an http handler or an unknown key in ${hooksFile(folder)}.`;
    return [problem("Codex loads none of the forwarders here.", fix), ...complaints];
  }

  const { length: untrusted } = forwarders.filter(isOwnForwarder).filter(isUntrusted);
  const { length: disabled } = forwarders.filter(({ enabled }) => !enabled);
  return [
    ...(untrusted > 0 ? [problem(`Codex skips ${count(untrusted, "untrusted forwarder")}.`, HOW_TO_TRUST)] : []),
    ...(disabled > 0
      ? [problem(`Codex has ${count(disabled, "forwarder")} switched off.`, "Switch them on under /hooks.")]
      : []),
    ...complaints,
    ...hooks
      .filter((hook) => !forwarders.includes(hook))
      .map(({ eventName, sourcePath }) => nativeHook(eventName, sourcePath)),
  ];
}
