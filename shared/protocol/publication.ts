// What `hookyard apply` publishes. The gateway keeps everything in pieces, each under the SHA-256 of its bytes: the
// folder's files, and the signed publication that lists them.
import { createHash } from "node:crypto";
import * as z from "zod";
import { HookPolicySchema } from "./config.ts";
import { DigestSchema } from "./device.ts";
import { FindingSchema } from "./errors.ts";
import { HookDefinitionSchema, NameSchema } from "./hook.ts";
import { MAX_HOOKS } from "./limits.ts";
import { FingerprintSchema, SignatureSchema } from "./publisher.ts";
import { ConfigChangeSchema, NextPublicationSchema } from "./version.ts";

/** @limit Policy folders: The size of one */
export const MAX_FOLDER_BYTES = 50_000_000;
/** @limit Policy folders: Files and folders in one */
export const MAX_FOLDER_FILES = 5000;
export const PIECE_BYTES = 1_000_000;
/** A publication is one piece however long. A Durable Object's row holds 2 MB. */
export const MAX_PIECE_BYTES = 1_900_000;
/** What one request carries. As base64, that is well within a body's limit. */
export const BATCH_BYTES = 4_000_000;
/** Of one folder: its publication, and its files' pieces. */
const MAX_PIECES = 1 + MAX_FOLDER_FILES + MAX_FOLDER_BYTES / PIECE_BYTES;

const PublishedFileSchema = z.object({
  path: z.string().refine(staysInFolder, "A path must stay inside the folder"),
  executable: z.boolean(),
  pieces: z.array(DigestSchema),
});
export type PublishedFile = z.infer<typeof PublishedFileSchema>;

/** One version of a folder, as its publisher signed it. */
export const PublicationSchema = z.object({
  kind: z.literal("publication"),
  tenantId: z.string(),
  ...NextPublicationSchema.shape,
  /** The `digestOfWhatRuns` of each hook that runs on a machine. */
  commands: z.array(DigestSchema).max(MAX_HOOKS),
  files: z.array(PublishedFileSchema).max(MAX_FOLDER_FILES),
  signature: SignatureSchema,
});
export type Publication = z.infer<typeof PublicationSchema>;

const PublishedSchema = z.object({ digest: DigestSchema, sequence: z.int(), publisher: FingerprintSchema });

export const FolderRequestSchema = z.strictObject({
  hooks: z.array(z.strictObject({ path: z.string().max(2000), definition: HookDefinitionSchema })).max(MAX_HOOKS),
  policy: HookPolicySchema.default({}),
  publication: DigestSchema.optional().describe("The piece that holds the signed publication. A dry run needs none."),
});
export type FolderRequest = z.infer<typeof FolderRequestSchema>;

export const FolderResultSchema = z.object({
  version: z.int().describe("The version of the configuration now in force."),
  changes: z.array(ConfigChangeSchema).describe("To the hooks and their settings. The files are not compared."),
  warnings: z.array(FindingSchema),
  replaces: PublishedSchema.optional(),
  next: NextPublicationSchema.describe("What a new publication has to say of itself."),
});
export type FolderResult = z.infer<typeof FolderResultSchema>;

export const FolderSchema = z.object({ name: NameSchema, ...PublishedSchema.shape });

export const DigestsSchema = z.strictObject({ digests: z.array(DigestSchema).max(MAX_PIECES) });
export const PiecesSchema = z.strictObject({ pieces: z.array(z.string().describe("Base64.")).max(MAX_PIECES) });

export function digestOfPiece(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export function piecesIn({ files }: Pick<Publication, "files">): string[] {
  return [...new Set(files.flatMap(({ pieces }) => pieces))];
}

/** Nothing for a piece that is something else. */
export function readPublication(bytes: Uint8Array): Publication | undefined {
  try {
    return PublicationSchema.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** On every system, so without a backslash. */
export function staysInFolder(path: string): boolean {
  return !/[\\\0]/.test(path) && path.split("/").every((part) => part !== "" && part !== "." && part !== "..");
}
