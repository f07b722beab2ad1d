import { dirname, join, resolve } from "node:path";
import { loadSettings, type Settings } from "../hooks-file.ts";
import { userSettingsFile } from "./settings.ts";

/** A plugin that a session has loaded. One that was named on the command line has no id. */
export interface LoadedPlugin {
  root: string;
  id?: string | undefined;
}

/** The client drops a plugin for one invalid field of its manifest, and these are the fields that can be checked here. */
const TEXT_FIELDS = ["name", "version", "description", "homepage", "repository", "license"];
/** With one of these in its settings, the client may refuse a plugin that is installed and enabled. */
const RESTRICTIONS = ["strictKnownMarketplaces", "blockedMarketplaces"];

export function pluginHooksFile(root: string): string {
  return join(root, "hooks", "hooks.json");
}

/** Those that are installed for this project, and that these settings switch on. */
export function installedPlugins(settings: readonly Settings[], projectRoot: string): LoadedPlugin[] {
  const folder = join(dirname(userSettingsFile()), "plugins");
  const ids = enabledPluginIds(settings);
  if (ids.length === 0) return [];

  const installs = Object(loadSettings(join(folder, "installed_plugins.json")).plugins);
  const marketplaces = loadSettings(join(folder, "known_marketplaces.json"));
  return ids.flatMap((id) => {
    const copies: unknown[] = Array.isArray(installs[id]) ? installs[id] : [];
    const here = copies.map(Object).filter(({ projectPath = projectRoot }) => projectPath === projectRoot);
    const root = here.length === 1 && Object.hasOwn(marketplaces, id.replace(/.*@/, "")) && here[0].installPath;
    return typeof root === "string" ? { id, root: resolve(root) } : [];
  });
}

/** Expects the settings weakest first. */
export function enabledPluginIds(settings: readonly Settings[]): string[] {
  if (settings.some((each) => RESTRICTIONS.some((name) => name in each))) return [];
  const switches = Object.assign({}, ...settings.map(({ enabledPlugins }) => Object(enabledPlugins)));
  return Object.keys(switches).filter((id) => switches[id] === true);
}

export function pluginName(root: string): unknown {
  return manifestOf(root).name;
}

/** Whether nothing in its manifest could make the client drop it, or look for its hooks elsewhere. */
export function hasPlainManifest(root: string): boolean {
  const { author = { name: "" }, keywords = [], ...rest } = manifestOf(root);
  const isText = (value: unknown): boolean => typeof value === "string";
  return (
    /^[a-z0-9]+(-[a-z0-9]+)*$/.test(String(rest.name ?? "")) &&
    Object.entries(rest).every(([name, value]) => TEXT_FIELDS.includes(name) && isText(value)) &&
    (rest.homepage === undefined || URL.canParse(String(rest.homepage))) &&
    isText(Object(author).name) &&
    Object.values(Object(author)).every(isText) &&
    Array.isArray(keywords) &&
    keywords.every(isText)
  );
}

function manifestOf(root: string): Settings {
  return loadSettings(join(root, ".claude-plugin", "plugin.json"));
}
