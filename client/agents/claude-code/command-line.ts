import { tryParseJson } from "../../../shared/util/text.ts";

/** The options of the client's command line that decide which settings it loads. */
export interface SettingsOptions {
  sources: string[] | undefined;
  /** A path, or the JSON itself. */
  settings: string | undefined;
  /** Only where the words are known one by one, since a prompt that names the option must not count. */
  pluginDirs?: string[] | undefined;
}

const SOURCES = /^(?:user|project|local)\b(?:\s*,\s*(?:user|project|local)\b)*/;

export function optionsInWords(words: readonly string[]): SettingsOptions {
  const valueOfOption = (name: string): string | undefined => {
    const index = words.findLastIndex((word) => word === name || word.startsWith(`${name}=`));
    return words[index] === name ? words[index + 1] : words[index]?.slice(name.length + 1);
  };
  const pluginDirs = words.flatMap((word, index) =>
    words[index - 1] === "--plugin-dir" ? word : (/^--plugin-dir=(.+)/s.exec(word)?.[1] ?? []),
  );
  return {
    sources: valueOfOption("--setting-sources")?.split(/\s*,\s*/),
    settings: valueOfOption("--settings"),
    pluginDirs: pluginDirs.length > 0 ? pluginDirs : undefined,
  };
}

/** `ps` joins the words with spaces, so only the value itself can tell where it ends and a prompt begins. */
export function optionsInLine(line: string, isFile: (path: string) => boolean): SettingsOptions {
  const textAfter = (name: string): string | undefined => new RegExp(`^.* ${name}[ =](.*)$`, "s").exec(line)?.[1];
  const [sources, settings] = [textAfter("--setting-sources"), textAfter("--settings")];
  return {
    sources: sources === undefined ? undefined : (SOURCES.exec(sources)?.[0] ?? "").split(/\s*,\s*/),
    settings: settings === undefined ? undefined : settingsValue(settings, isFile),
  };
}

function settingsValue(text: string, isFile: (path: string) => boolean): string | undefined {
  const prefixes = (end: RegExp): string[] => Array.from(text.matchAll(end), ({ index }) => text.slice(0, index));
  if (text.trimStart().startsWith("{")) return prefixes(/(?<=\})(?: |$)/g).find((json) => tryParseJson(json));

  const paths = prefixes(/ |$/g);
  return paths.findLast(isFile) ?? paths[0];
}
