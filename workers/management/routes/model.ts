import { addressFault } from "../../../shared/core/network/address.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { type ModelSettings, ModelSettingsSchema, ModelViewSchema } from "../../../shared/protocol/model.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import { editConfig } from "../edit.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";

export const modelEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/model",
    summary: "Show the model settings, without the key",
    response: ModelViewSchema,
    handle: async ({ tenant: { config } }) => (config.model ? { ...config.model, apiKey: REDACTED } : {}),
  }),

  endpoint({
    method: "PUT",
    path: "/v1/model",
    summary: "Set the model API that prompt and agent hooks call",
    body: ModelSettingsSchema,
    response: ModelViewSchema,
    async handle(call, { body }) {
      const fault = body.baseUrl && addressFault(body.baseUrl, call.env.ALLOW_NETWORK);
      if (fault) throw GatewayError.invalid([{ path: "baseUrl", message: fault }]);

      await editConfig(call, "Set the model", (config) => ({ ...config, model: withKeyOf(config.model, body) }));
      return { ...body, apiKey: REDACTED };
    },
  }),

  endpoint({
    method: "DELETE",
    path: "/v1/model",
    summary: "Delete the model settings",
    async handle(call) {
      await editConfig(call, "Delete the model settings", (config) => ({ ...config, model: undefined }));
    },
  }),
];

/** The mask keeps the stored key, but not for another server: that would be a way to read it. */
function withKeyOf(stored: ModelSettings | undefined, next: ModelSettings): ModelSettings {
  if (next.apiKey !== REDACTED) return next;
  if (stored && stored.baseUrl === next.baseUrl) return { ...next, apiKey: stored.apiKey };

  const message = `"${REDACTED}" stands for the key that is stored for this baseUrl, and there is none. Send the key itself`;
  throw GatewayError.invalid([{ path: "apiKey", message }]);
}
