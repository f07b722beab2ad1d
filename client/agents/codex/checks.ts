import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { count } from "../../base/output.ts";
import { type Finding, nativeHook, note, problem } from "../findings.ts";
import { askCodex, type Listing } from "./app-server.ts";
import { HOW_TO_TRUST, isOwnForwarder, isUntrusted, trust, whyUnloaded } from "./trust.ts";

export async function examine(root: string, folder: string): Promise<Finding[]> {
  try {
    return examineListing(await askCodex(folder, (codex) => codex.listHooks(root)), folder);
  } catch (error) {
    const unknown = note(`Codex cannot be asked which hooks it loads. ${messageOf(error)}`);
    return trust.isGiven(folder) ? [unknown] : [unknown, problem("Codex does not trust the forwarders.", HOW_TO_TRUST)];
  }
}

function examineListing(listing: Listing, folder: string): Finding[] {
  const unloaded = whyUnloaded(listing, folder);
  if (unloaded) return [problem(unloaded.what, unloaded.fix)];

  const { hooks, warnings, errors } = listing;
  const complaints = [...errors.map(({ message }) => message), ...warnings].map((text) => note(`Codex says: ${text}`));
  const forwarders = hooks.filter(({ command }) => isInstalled({ command }));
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
