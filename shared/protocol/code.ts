import * as z from "zod";

/**
 * With JSON's escapes and the hook's other fields, this stays within `MAX_CONFIG_ENTRY_BYTES`.
 * @limit Hooks: A code hook's source
 */
export const MAX_SOURCE_BYTES = 200 * 1024;

export const CodeHandlerSchema = z.strictObject({
  type: z.literal("code"),
  source: z
    .string()
    .min(1)
    .refine(fitsSourceLimit, `The code is over the limit of ${MAX_SOURCE_BYTES / 1024} KiB`)
    .describe("A JavaScript module whose default export is `(event, context) => reply`."),
});
export type CodeHandler = z.infer<typeof CodeHandlerSchema>;

export function fitsSourceLimit(source: string): boolean {
  return source.length <= MAX_SOURCE_BYTES && new TextEncoder().encode(source).length <= MAX_SOURCE_BYTES;
}
