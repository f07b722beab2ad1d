import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { upsert, without } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { SecretInputSchema, SecretNameSchema, SecretSchema } from "../../../shared/protocol/secret.ts";
import { admin } from "../access.ts";
import { editConfig, found } from "../edit.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

const ParamsSchema = z.object({ name: SecretNameSchema });
const HeadersSchema = z.object({
  "if-none-match": z.literal("*").optional().describe("Only add it: refuse to replace a secret of that name."),
});

export const secretRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/secrets",
      summary: "List the names of secrets",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(SecretSchema)),
    }),
    (c) => {
      const { secrets } = c.var.call.tenant.config;
      return c.json(pageOf(secrets, c.req.valid("query"), ({ id, updatedAt }) => ({ name: id, updatedAt })));
    },
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/secrets/{name}",
      summary: "Set a secret, for `$NAME` in a hook's headers",
      request: { params: ParamsSchema, headers: HeadersSchema, body: json(SecretInputSchema) },
      responses: ok(SecretSchema),
    }),
    async (c) => {
      const { value } = c.req.valid("json");
      const { name } = c.req.valid("param");
      const updatedAt = new Date().toISOString();
      await editConfig(c.var.call, `Set the secret ${name}`, (config) => {
        if (c.req.valid("header")["if-none-match"] && config.secrets.some(({ id }) => id === name))
          throw nameTaken(name);
        return { ...config, secrets: upsert(config.secrets, { id: name, value, updatedAt }) };
      });
      return c.json({ name, updatedAt });
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/secrets/{name}",
      summary: "Delete a secret",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { call } = c.var;
      const { name } = c.req.param();
      found(call.tenant.config.secrets, name, "secret");
      await editConfig(call, `Delete the secret ${name}`, (config) => ({
        ...config,
        secrets: without(config.secrets, name),
      }));
      return c.body(null, 204);
    },
  );

function nameTaken(name: string): GatewayError {
  const message = `There is a secret ${name} already, and it was left as it is. Replace it, or choose another name`;
  return new GatewayError("conflict", `${message}.`, { details: [{ path: "name", message }] });
}
