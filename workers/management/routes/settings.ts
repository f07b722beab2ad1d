import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { urlPatternFault } from "../../../shared/core/network/url-patterns.ts";
import { SettingsSchema } from "../../../shared/protocol/config.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { admin, reader } from "../access.ts";
import { editConfig } from "../edit.ts";
import { mergePatch } from "../merge-patch.ts";
import { json, ok, route } from "../route.ts";

/** A pattern that allows no URL would fail every http hook, and most hooks fail open. */
const CheckedSettingsSchema = SettingsSchema.superRefine(({ allowedHttpHookUrls = [] }, context) => {
  for (const [index, pattern] of allowedHttpHookUrls.entries()) {
    const message = urlPatternFault(pattern);
    if (message) context.addIssue({ code: "custom", path: ["allowedHttpHookUrls", index], message });
  }
});

export const settingsRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/settings",
      summary: "Read the tenant's settings",
      responses: ok(SettingsSchema),
    }),
    (c) => c.json(c.var.call.tenant.config.settings),
  )
  .openapi(
    route(admin, {
      method: "patch",
      path: "/v1/settings",
      summary: "Change the tenant's settings",
      request: {
        body: json(
          z.record(z.string(), z.unknown()).describe("A JSON merge patch of the settings. `null` removes one."),
        ),
      },
      responses: ok(SettingsSchema),
    }),
    async (c) => {
      const body = c.req.valid("json");
      const { settings } = await editConfig(c.var.call, "Change settings", (config) => ({
        ...config,
        settings: parseInput(CheckedSettingsSchema, mergePatch(config.settings, body)),
      }));
      return c.json(settings);
    },
  );
