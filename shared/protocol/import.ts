import * as z from "zod";
import { tryParseJson } from "../util/text.ts";
import { AwaitedApprovalsSchema } from "./device.ts";
import { FindingSchema } from "./errors.ts";
import { OptionKeySchema, OptionValueSchema } from "./handler.ts";
import { HookDefinitionSchema, NameSchema } from "./hook.ts";
import { ConfigChangeSchema } from "./version.ts";

const DEFAULT_SOURCE = "default";

const MarkdownKindSchema = z.enum(["skill", "agent"]);
export type MarkdownKind = z.infer<typeof MarkdownKindSchema>;

/** What counts of the `userConfig` in a plugin's manifest. */
export const UserConfigSchema = z.record(
  OptionKeySchema,
  z.object({
    default: z.union([OptionValueSchema, z.number(), z.boolean(), z.array(OptionValueSchema)]).optional(),
    required: z.boolean().optional(),
    sensitive: z.boolean().optional(),
  }),
);
export type UserConfig = z.infer<typeof UserConfigSchema>;

/** What a file said of one hook when it was last imported, as short digests between commas. A source holds up to 1,000. */
export interface Baseline {
  id: string;
  /** What the hook is known again by. */
  likenesses: string;
  /** For each field, the digest of its path and then that of its value. */
  fields: string;
}

/** What a source remembers for its next import. */
export interface ImportRecord {
  /** In the file's order. */
  baselines?: Baseline[];
  /** The values that were given for a plugin's options. */
  options?: Record<string, string>;
}

const JsonText = z.string().transform((text) => tryParseJson(text) ?? text);

export const ImportQuerySchema = z.object({
  source: NameSchema.default(DEFAULT_SOURCE).describe("The file's hooks replace those last imported under this name."),
  partial: z.stringbool().default(false).describe("Import the good hooks of a file that has faults."),
  project: HookDefinitionSchema.shape.project.describe("A glob of the project roots where these hooks run."),
  kind: MarkdownKindSchema.optional().describe("What a Markdown file defines. By default its keys decide."),
  options: JsonText.pipe(z.record(OptionKeySchema, OptionValueSchema))
    .optional()
    .describe("Values for a plugin's options, as a JSON object of strings."),
  userConfig: JsonText.pipe(UserConfigSchema).optional().describe("That member of the plugin's manifest, as JSON."),
  overwrite: z.stringbool().default(false).describe("Also undo what was changed in Hookyard since the last import."),
  dryRun: z.stringbool().default(false).describe("Report what would happen, and change nothing."),
});
export type ImportQuery = z.infer<typeof ImportQuerySchema>;

const HookChangeSchema = z.object({
  id: z.string().optional().describe("Missing for a hook that a dry run would add."),
  name: z.string(),
  event: z.string(),
  fields: z.array(z.string()).optional().describe("The fields that were changed, or kept."),
});
export type HookChange = z.infer<typeof HookChangeSchema>;

export const ImportResultSchema = z.object({
  imported: z.int().describe("How many hooks the source now has."),
  warnings: z.array(FindingSchema).describe("With `partial`, these include the faults of what was left out."),
  source: z.string(),
  added: z.array(HookChangeSchema),
  changed: z.array(HookChangeSchema),
  kept: z.array(HookChangeSchema).describe("Hooks that differ from the file, because an edit in Hookyard stays."),
  removed: z.array(HookChangeSchema),
  awaitingApproval: AwaitedApprovalsSchema,
  otherChanges: z
    .array(ConfigChangeSchema)
    .optional()
    .describe("To the order of hooks, and to the source's own settings."),
});
export type ImportResult = z.infer<typeof ImportResultSchema>;

export const ExportQuerySchema = z.object({
  source: NameSchema.optional().describe("Export only the hooks that were imported under this name."),
});

/** A settings file. Claude Code and import both pass over `notExported`. */
export const ExportSchema = z.looseObject({
  hooks: z.record(z.string(), z.array(z.looseObject({}))),
  notExported: z
    .array(z.object({ hook: z.string(), message: z.string() }))
    .optional()
    .describe("The hooks and fields that a settings file cannot express."),
});
export type Export = z.infer<typeof ExportSchema>;
