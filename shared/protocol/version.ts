import * as z from "zod";
import { AwaitedApprovalsSchema, DigestSchema } from "./device.ts";
import { NameSchema } from "./hook.ts";

/** `GET /v1/versions` lists these, newest first. */
export const VersionSchema = z.object({
  version: z.int(),
  at: z.iso.datetime(),
  keyId: z.string(),
  keyName: z.string().optional(),
  summary: z.string(),
});
export type Version = z.infer<typeof VersionSchema>;

const FieldChangeSchema = z.object({
  path: z.string().describe("Such as `handler.url`."),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type FieldChange = z.infer<typeof FieldChangeSchema>;

export const ConfigChangeSchema = z.object({
  part: z.string().describe("`hooks`, `settings`, `sources`, `mcpServers`, `model` or `inbound`."),
  id: z.string().optional(),
  name: z.string().optional(),
  kind: z.enum(["added", "removed", "changed", "reordered"]),
  fields: z.array(FieldChangeSchema).describe("A secret that changed is listed with its values hidden."),
});
export type ConfigChange = z.infer<typeof ConfigChangeSchema>;

/** `GET /v1/versions/{version}` */
export const VersionDiffSchema = VersionSchema.extend({ changes: z.array(ConfigChangeSchema) });
export type VersionDiff = z.infer<typeof VersionDiffSchema>;

/** `GET /v1/changes` */
export const ChangesSinceSchema = z.object({
  version: z.int().describe("The version now in force."),
  isKnown: z.boolean().describe("False if the history does not reach that far back. The lists are then empty."),
  changes: z.array(ConfigChangeSchema).describe("The difference between then and now."),
  versions: z.array(VersionSchema).describe("The versions that made it, newest first."),
});
export type ChangesSince = z.infer<typeof ChangesSinceSchema>;

/** Where a publication stands among those of its policy folder. */
export const NextPublicationSchema = z.object({
  name: NameSchema,
  sequence: z.int().positive(),
  oldest: z.int().positive().describe("A machine that has seen this publication takes none with a lower sequence."),
});
export type NextPublication = z.infer<typeof NextPublicationSchema>;

/** `POST /v1/versions/{version}/rollback` restores the configuration as it stood at that version, as a new one. */
export const RollbackSchema = z.object({
  version: z.int().describe("The version now in force."),
  changes: z.array(ConfigChangeSchema).describe("Empty if the configuration was already the same."),
  awaitingApproval: AwaitedApprovalsSchema,
  needsSigning: z
    .array(NextPublicationSchema.extend({ digest: DigestSchema }))
    .optional()
    .describe("In a dry run: the publications that machines take back only with a new signature."),
});
export type Rollback = z.infer<typeof RollbackSchema>;
