import * as z from "zod";

export const PackViewSchema = z.object({
  name: z.string(),
  summary: z.string(),
  added: z.boolean().describe("Whether the tenant has any of its hooks."),
  upToDate: z.boolean().describe("Whether adding it again would change nothing."),
});
export type PackView = z.infer<typeof PackViewSchema>;

/** The names of the pack's hooks, by what happened to them. */
export const PackResultSchema = z.object({
  name: z.string(),
  added: z.array(z.string()),
  updated: z.array(z.string()),
  removed: z.array(z.string()),
  unchanged: z.array(z.string()),
});
export type PackResult = z.infer<typeof PackResultSchema>;
