import { OpenAPIHono } from "@hono/zod-openapi";
import { addressFault } from "../../../shared/core/network/address.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { type ModelSettings, ModelSettingsSchema, ModelViewSchema } from "../../../shared/protocol/model.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import { admin } from "../access.ts";
import { editConfig } from "../edit.ts";
import { allowedRangesFor } from "../reverse-proxy.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

export const modelRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/model",
      summary: "Show the model settings, without the key",
      responses: ok(ModelViewSchema),
    }),
    (c) => {
      const { model } = c.var.call.tenant.config;
      return c.json(model ? { ...model, apiKey: REDACTED } : {});
    },
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/model",
      summary: "Set the model API that prompt and agent hooks call",
      request: { body: json(ModelSettingsSchema) },
      responses: ok(ModelViewSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const body = c.req.valid("json");
      const fault = body.baseUrl && addressFault(body.baseUrl, allowedRangesFor(call));
      if (fault) throw GatewayError.invalid([{ path: "baseUrl", message: fault }]);

      await editConfig(call, "Set the model", (config) => ({ ...config, model: withKeyOf(config.model, body) }));
      return c.json({ ...body, apiKey: REDACTED });
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/model",
      summary: "Delete the model settings",
      responses: NO_CONTENT,
    }),
    async (c) => {
      await editConfig(c.var.call, "Delete the model settings", (config) => ({ ...config, model: undefined }));
      return c.body(null, 204);
    },
  );

/** The mask keeps the stored key, but not for another server: that would be a way to read it. */
function withKeyOf(stored: ModelSettings | undefined, next: ModelSettings): ModelSettings {
  if (next.apiKey !== REDACTED) return next;
  if (stored && stored.baseUrl === next.baseUrl) return { ...next, apiKey: stored.apiKey };

  const message = `"${REDACTED}" stands for the key that is stored for this baseUrl, and there is none. Send the key itself`;
  throw GatewayError.invalid([{ path: "apiKey", message }]);
}
