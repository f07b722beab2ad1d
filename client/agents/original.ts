import * as z from "zod/mini";
import { digestOf } from "../../shared/protocol/device-digest.ts";

/** A file as it would be without Hookyard, and the digest of the text that we made of that. */
export const OriginalSchema = z.object({
  text: z.optional(z.string()),
  mode: z.optional(z.number()),
  writtenDigest: z.string(),
  /** The topmost of the folders that were made for it. */
  madeFolder: z.optional(z.string()),
});
export type Original = z.infer<typeof OriginalSchema>;

/** Whether nobody has edited the file since we wrote it, so that its original can be put back byte for byte. */
export function isAsWritten(current: string, original: Original | undefined): boolean {
  return original?.writtenDigest === digestOf(current);
}
