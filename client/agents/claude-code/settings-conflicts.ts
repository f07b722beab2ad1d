import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { urlIsAllowed } from "../../../shared/core/network/url-patterns.ts";
import type { Problem } from "../findings.ts";
import { forwardersIn, handlersIn, loadSettings, type Settings } from "../hooks-file.ts";
import { additionsOf, eventPath } from "./forwarder-entries.ts";
import { callsDevice, type Installation } from "./installations.ts";
import { isManaged } from "./settings.ts";

type Loaded = { file: string; settings: Settings };

/** A device's port can change. */
const ANY_DEVICE = `http://127.0.0.1:*${eventPath("*")}`;

/** What, in the files that a client loads, would keep it from calling the forwarders. The client says nothing of it. */
export function conflictsOf(installation: Installation, files: readonly string[]): Problem[] {
  const loaded = files.map((file) => ({ file, settings: loadSettings(file) }));
  return [switches, urlLists, replacements, keyVariable].flatMap((check) => check(loaded, installation));
}

/** What would keep the client from calling these forwarders once they went to a device. */
export function obstaclesToDevice(installation: Installation, files: readonly string[]): Problem[] {
  // A list in their own file gets the device added.
  if (Array.isArray(loadSettings(installation.file).allowedHttpHookUrls)) return [];
  const loaded = files.map((file) => ({ file, settings: loadSettings(file) }));
  return urlLists(loaded, { ...installation, url: "http://127.0.0.1:1" });
}

/** Whether the client, with these settings, calls an http hook at all. */
export function clientCalls(event: string, url: string, files: readonly { settings: Settings }[]): boolean {
  const lists = files.map(({ settings }) => settings.allowedHttpHookUrls).filter(Array.isArray);
  const isListed = lists.length === 0 || urlIsAllowed(url, lists.flat().map(String));
  return isListed && event !== "Setup" && event !== "SessionStart";
}

/** Forwarders in managed settings are stopped only by those. */
function switches(loaded: Loaded[]): Problem[] {
  const inManaged = loaded.some(({ file, settings }) => isManaged(file) && forwardersIn(settings).length > 0);
  const binding = loaded.filter(({ file }) => !inManaged || isManaged(file));
  return ["disableAllHooks", ...(inManaged ? [] : ["allowManagedHooksOnly"])].flatMap((name) => {
    const { file, settings } = binding.findLast(({ settings }) => name in settings) ?? {};
    return settings?.[name] === true
      ? [{ what: `${file} sets ${name}, so no forwarder runs.`, fix: "Remove it." }]
      : [];
  });
}

function urlLists(loaded: Loaded[], installation: Installation): Problem[] {
  const { files, entries } = mergedList(loaded, "allowedHttpHookUrls");
  if (files === "" || urlIsAllowed(installation.url + eventPath("PreToolUse"), entries)) return [];
  const fix = `Add "${callsDevice(installation) ? ANY_DEVICE : additionsOf(installation).urlPattern}" to the list.`;
  return [
    {
      what: `allowedHttpHookUrls in ${files} refuses ${callsDevice(installation) ? "the device" : "the gateway"}.`,
      fix,
    },
  ];
}

function replacements(loaded: Loaded[], installation: Installation): Problem[] {
  const urls = new Set([...additionsOf(installation).handlers.values()].flat().map(({ url }) => url));
  const later = loaded.slice(loaded.findIndex(({ file }) => file === installation.file) + 1);

  return later.flatMap(({ file, settings }) =>
    handlersIn(settings)
      .filter(({ handler }) => handler.url !== undefined && urls.has(handler.url) && !isInstalled(handler))
      .map(({ event }) => ({
        what: `${file} has a ${event} hook with the forwarder's URL, which replaces it, key and onFailure included.`,
        fix: "Remove that hook.",
      })),
  );
}

/** Only a repository's forwarders read their key from the environment. */
function keyVariable(loaded: Loaded[], { cloud }: Installation): Problem[] {
  if (!cloud) return [];
  const problems = loaded
    .filter(({ settings }) => "HOOKYARD_KEY" in Object(settings.env))
    .map(({ file }) => ({ what: `"env" in ${file} replaces HOOKYARD_KEY.`, fix: "Remove it from there." }));

  const { files, entries } = mergedList(loaded, "httpHookAllowedEnvVars");
  if (files !== "" && !entries.includes("HOOKYARD_KEY")) {
    problems.push({ what: `httpHookAllowedEnvVars in ${files} hides the key.`, fix: 'Add "HOOKYARD_KEY" to it.' });
  }
  return problems;
}

/** The client adds up a list from every file that has it. */
function mergedList(loaded: Loaded[], name: string): { files: string; entries: string[] } {
  const having = loaded.filter(({ settings }) => Array.isArray(settings[name]));
  return {
    files: having.map(({ file }) => file).join(" and "),
    entries: having.flatMap(({ settings }) => settings[name]).map(String),
  };
}
