import * as z from "zod";
import { describeFinding } from "../../../shared/protocol/errors.ts";
import type { Problem } from "../findings.ts";
import { readSettingsText, type Settings } from "../hooks-file.ts";
import { readHookFile } from "./hook-files.ts";

const object = z.looseObject({});
const list = z.array(z.unknown());

/** The common settings for whose wrong type the client drops the whole file. It has many more. */
const CommonSettingsSchema = z
  .object({
    permissions: z
      .object({ allow: list, deny: list, ask: list, additionalDirectories: list, defaultMode: z.string() })
      .partial(),
    env: object,
    enabledPlugins: object,
    sandbox: object,
    statusLine: object,
    model: z.string(),
    outputStyle: z.string(),
    apiKeyHelper: z.string(),
    cleanupPeriodDays: z.number(),
    includeCoAuthoredBy: z.boolean(),
  })
  .partial();

/** What makes the client pass over a whole settings file, hooks included. Headless, it says nothing of it. */
export function reasonsToSkip(path: string): Problem[] {
  let settings: unknown;
  try {
    settings = JSON.parse(readSettingsText(path)?.trim() || "{}");
  } catch {
    const what = `Claude Code skips all of ${path}, because it is not plain JSON.`;
    return [{ what, fix: "Remove any comments and trailing commas." }];
  }

  const issues = CommonSettingsSchema.safeParse(settings).error?.issues ?? [];
  const { faults } = readHookFile({ path, required: false });
  return [
    ...issues.map(({ path, message }) => ({ path: path.join("."), message })),
    ...faults.filter((fault) => fault.path.startsWith("hooks.PreToolUse")),
  ].map((fault) => ({
    what: `Claude Code skips all of ${path} for one invalid entry. ${describeFinding(fault)}`,
    fix: "Mend or remove that entry.",
  }));
}

/** Whether `reasonsToSkip` has looked at every setting of this file. */
export function hasOnlyCheckedSettings(settings: Settings): boolean {
  return Object.keys(settings).every(
    (name) => name in CommonSettingsSchema.shape || ["hooks", "$schema"].includes(name),
  );
}
