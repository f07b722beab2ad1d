import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { callObject } from "../../../shared/platform/call-object.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { issueKey } from "../../../shared/platform/tenancy/keys.ts";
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
import { MAX_KEYS } from "../../../shared/protocol/limits.ts";
import { PageQuerySchema, pageFrom, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, keyWith } from "../access.ts";
import { interruptFollowers } from "../activity.ts";
import { type Editor, noSuchTenant } from "../edit.ts";
import { IdempotencyHeaderSchema, idToCreate } from "../idempotency.ts";
import { created, json, NO_CONTENT, ok, route } from "../route.ts";
import { disconnectKey } from "./devices.ts";

const KeyQuerySchema = PageQuerySchema.extend({
  createdBy: z.string().optional().describe("Only what this key made, at any remove. It may have been revoked."),
});

export const keyRoutes = new OpenAPIHono()
  .openapi(
    route(keyWith("admin", "viewer", "ingest", "device"), {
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
      request: { query: KeyQuerySchema },
      responses: ok(pageSchema(KeySchema)),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { limit, cursor, createdBy } = c.req.valid("query");
      const keys = await tenantOf(env, tenant.id).keys({ after: cursor, limit: limit + 1, createdBy });
      return c.json(pageFrom(keys.map(showKey), limit, ({ id }) => id));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/keys",
      summary: "Make a key",
      request: { headers: IdempotencyHeaderSchema, body: json(KeyInputSchema) },
      responses: created(NewKeySchema),
    }),
    async (c) => {
      const id = await idToCreate(c.var.call, "key", c.req.valid("header"));
      return c.json(await addKey(c.var.call, c.req.valid("json"), id), 201);
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/keys/{id}",
      summary: "Revoke a key",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { id } = c.req.param();
      const removal = await tenantOf(env, tenant.id).removeKey(id);
      if (removal.kind === "missing") throw new GatewayError("not_found", `There is no key ${JSON.stringify(id)}.`);
      if (removal.kind === "last_admin") {
        throw new GatewayError("conflict", "This is the last admin key. Make another before you revoke it.");
      }
      await disconnectKey(env, tenant.id, removal.key);
      if (["admin", "viewer"].includes(removal.key.scope)) c.executionCtx.waitUntil(interruptFollowers(env, tenant.id));
      return c.body(null, 204);
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/keys/{id}/revoke-made",
      summary: "Revoke what a key made, at any remove, even after its own revocation",
      description: "It spares the key that makes this call, and what that made.",
      responses: ok(z.object({ revoked: z.array(z.string()) })),
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      const revoked = await tenantOf(env, tenant.id).removeKeysMadeBy(c.req.param("id"), key.id);
      c.executionCtx.waitUntil(interruptFollowers(env, tenant.id));
      return c.json({ revoked });
    },
  );

export async function addKey({ env, tenant, key }: Editor, input: KeyInput, id?: string): Promise<NewKey> {
  const { token, stored } = issueKey(env, tenant.id, { ...input, createdBy: key.id }, id);
  const result = await callObject(() => tenantOf(env, tenant.id).addKey(stored), { deadlineAtMs: readDeadline() });
  if (result === "missing") throw noSuchTenant();
  if (result === "maker_revoked") throw new GatewayError("unauthorized", "The key was revoked.");
  if (result === "taken") {
    const message = `An earlier try made this key, as ${stored.id}, and it cannot be shown again. Revoke it and make another.`;
    throw new GatewayError("conflict", message);
  }
  if (result === "full") {
    throw new GatewayError("limit_exceeded", `A tenant can have ${MAX_KEYS} keys. Delete some first.`);
  }
  return { ...showKey(stored), key: token };
}

function showKey({ hash: _, signInEndsAtMs: _end, attemptHash: _attempt, ...key }: StoredKey): Key {
  return key;
}
