import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { describeFinding, findingsOf } from "../../../shared/protocol/errors.ts";
import { type UserConfig, UserConfigSchema } from "../../../shared/protocol/import.ts";
import { readJsoncFile } from "../../../shared/util/json/jsonc.ts";
import { readFileIfPresent } from "../../base/files.ts";
import type { PluginManifest } from "../conventions.ts";

const MANIFEST = ".claude-plugin/plugin.json";

const HooksEntrySchema = z.union([z.string(), z.record(z.string(), z.unknown())]);
const ManifestSchema = z.object({
  name: z.string().optional(),
  hooks: z.union([HooksEntrySchema, z.array(HooksEntrySchema)]).nullish(),
  userConfig: UserConfigSchema.default({}),
});

/** The options of the plugin whose hooks file this is. Such a file lies in the plugin's root, or one folder down. */
export function userConfigBeside(file: string): UserConfig | undefined {
  const folder = dirname(resolve(file));
  if (!file.endsWith(".json") || folder.endsWith(".claude")) return undefined;
  return (readPluginManifest(folder) ?? readPluginManifest(dirname(folder)))?.userConfig;
}

/** Nothing for a folder that has none. An option that is sensitive loses its default. */
export function readPluginManifest(pluginRoot: string): PluginManifest | undefined {
  const path = join(pluginRoot, MANIFEST);
  const text = readFileIfPresent(path);
  if (text === undefined) return undefined;

  const { data, error } = ManifestSchema.safeParse(Object(readJsoncFile(path, text).value));
  if (error) throw new Error(`${path}: ${findingsOf(error).map(describeFinding).join(". ")}`);
  for (const option of Object.values(data.userConfig)) if (option.sensitive) option.default = undefined;
  return { ...data, file: MANIFEST, hooks: [data.hooks ?? []].flat() };
}
