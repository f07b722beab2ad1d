import * as z from "zod";
import { urlPatternFault } from "../../../shared/core/network/url-patterns.ts";
import { SettingsSchema } from "../../../shared/protocol/config.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { editConfig } from "../edit.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";
import { mergePatch } from "../merge-patch.ts";

/** A pattern that allows no URL would fail every http hook, and most hooks fail open. */
const CheckedSettingsSchema = SettingsSchema.superRefine(({ allowedHttpHookUrls = [] }, context) => {
  for (const [index, pattern] of allowedHttpHookUrls.entries()) {
    const message = urlPatternFault(pattern);
    if (message) context.addIssue({ code: "custom", path: ["allowedHttpHookUrls", index], message });
  }
});

export const settingsEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/settings",
    summary: "Read the tenant's settings",
    response: SettingsSchema,
    handle: async ({ tenant }) => tenant.config.settings,
  }),

  endpoint({
    method: "PATCH",
    path: "/v1/settings",
    summary: "Change the tenant's settings",
    body: z.record(z.string(), z.unknown()).describe("A JSON merge patch of the settings. `null` removes one."),
    response: SettingsSchema,
    async handle(call, { body }) {
      const { settings } = await editConfig(call, "Change settings", (config) => ({
        ...config,
        settings: parseInput(CheckedSettingsSchema, mergePatch(config.settings, body)),
      }));
      return settings;
    },
  }),
];
