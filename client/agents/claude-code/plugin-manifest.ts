import { dirname, join, resolve } from "node:path";
import { describeFinding, findingsOf } from "../../../shared/protocol/errors.ts";
import { type UserConfig, UserConfigSchema } from "../../../shared/protocol/import.ts";
import { readJsoncFile } from "../../../shared/util/json/jsonc.ts";
import { readFileIfPresent } from "../../base/files.ts";

/** The options of the plugin whose hooks file this is. Such a file lies in the plugin's root, or one folder down. */
export function userConfigBeside(file: string): UserConfig | undefined {
  const folder = dirname(resolve(file));
  if (!file.endsWith(".json") || folder.endsWith(".claude")) return undefined;
  return userConfigOf(folder) ?? userConfigOf(dirname(folder));
}

/** The options that a plugin declares, without the default of a sensitive one. */
function userConfigOf(pluginRoot: string): UserConfig | undefined {
  const file = join(pluginRoot, ".claude-plugin", "plugin.json");
  const text = readFileIfPresent(file);
  if (text === undefined) return undefined;

  const { data, error } = UserConfigSchema.safeParse(Object(readJsoncFile(file, text).value).userConfig ?? {});
  if (error) throw new Error(`${file}: ${findingsOf(error, ["userConfig"]).map(describeFinding).join(". ")}`);
  for (const option of Object.values(data)) if (option.sensitive) option.default = undefined;
  return data;
}
