import * as z from "zod";
import { duplicateKey } from "../../../shared/core/formats/claude-code/duplicate-key.ts";
import { readSettingsFile } from "../../../shared/core/import/claude-code/index.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import type { HookFile, SettingsSource } from "../conventions.ts";
import { parseSettings, readSettingsText } from "../hooks-file.ts";

const EnvBlockSchema = z.record(z.string(), z.coerce.string()).catch({});
const NO_HOOKS: HookFile = { hooks: [], policy: {}, env: {}, warnings: [], faults: [], usable: true };

/** The hooks of a settings file, as an import would read them. It never throws for a bad file. */
export function readHookFile({ path, required }: SettingsSource): HookFile {
  const unusable = (message: string): HookFile => ({ ...NO_HOOKS, faults: [{ path: "", message }], usable: false });
  try {
    const text = readSettingsText(path);
    if (!required && !text?.trim()) return NO_HOOKS;
    if (text === undefined) return unusable("There is no such file.");

    const file = readSettingsFile(text);
    return { ...file, env: file.usable ? EnvBlockSchema.parse(parseSettings(text, path).env) : {} };
  } catch (error) {
    return unusable(`Cannot read it (${messageOf(error)}).`);
  }
}

export function identityOf(definition: HookDefinition): string {
  const matcher = definition.matcher === "*" ? "" : (definition.matcher ?? "");
  return JSON.stringify([definition.event, matcher, duplicateKey(definition)]);
}
