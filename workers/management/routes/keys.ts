import { OpenAPIHono } from "@hono/zod-openapi";
import { issueKey } from "../../../shared/platform/tenancy/keys.ts";
import { without } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import {
  type Key,
  type KeyInput,
  KeyInputSchema,
  KeySchema,
  type NewKey,
  NewKeySchema,
  type StoredKey,
  WhoAmISchema,
} from "../../../shared/protocol/key.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, keyWith } from "../access.ts";
import { type Editor, editConfig, found } from "../edit.ts";
import { created, json, NO_CONTENT, ok, route } from "../route.ts";
import { keyRevoked } from "./devices.ts";

export const keyRoutes = new OpenAPIHono()
  .openapi(
    route(keyWith("admin", "ingest", "device"), {
      method: "get",
      path: "/v1/whoami",
      summary: "Describe the key that makes this call",
      responses: ok(WhoAmISchema),
    }),
    (c) => {
      const { tenant, key } = c.var.call;
      return c.json({ tenant: { id: tenant.id, name: tenant.config.tenant.name }, key: showKey(key) });
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/keys",
      summary: "List keys",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(KeySchema)),
    }),
    (c) => c.json(pageOf(c.var.call.tenant.config.keys, c.req.valid("query"), showKey)),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/keys",
      summary: "Make a key",
      request: { body: json(KeyInputSchema) },
      responses: created(NewKeySchema),
    }),
    async (c) => c.json(await addKey(c.var.call, c.req.valid("json")), 201),
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/keys/{id}",
      summary: "Revoke a key",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { call } = c.var;
      const { id } = c.req.param();
      const key = found(call.tenant.config.keys, id, "key");
      await editConfig(call, "Revoke a key", (config) => {
        const keys = without(config.keys, id);
        if (keys.some(({ scope }) => scope === "admin")) return { ...config, keys };
        throw new GatewayError("conflict", "This is the last admin key. Make another before you revoke it.");
      });
      await keyRevoked(call.env, call.tenant.id, key);
      return c.body(null, 204);
    },
  );

export async function addKey(call: Editor, input: KeyInput): Promise<NewKey> {
  const { token, stored } = issueKey(call.env, call.tenant.id, input);
  await editConfig(call, "Make a key", (config) => ({ ...config, keys: [...config.keys, stored] }));
  return { ...showKey(stored), key: token };
}

function showKey({ hash: _, ...key }: StoredKey): Key {
  return key;
}
