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
import { type Editor, editConfig, found } from "../edit.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";
import { keyRevoked } from "./devices.ts";

export const keyEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/whoami",
    summary: "Describe the key that makes this call",
    scopes: ["admin", "ingest", "device"],
    response: WhoAmISchema,
    handle: async ({ tenant, key }) => ({
      tenant: { id: tenant.id, name: tenant.config.tenant.name },
      key: showKey(key),
    }),
  }),

  endpoint({
    method: "GET",
    path: "/v1/keys",
    summary: "List keys",
    query: PageQuerySchema,
    response: pageSchema(KeySchema),
    handle: async ({ tenant }, { query }) => pageOf(tenant.config.keys, query, showKey),
  }),

  endpoint({
    method: "POST",
    path: "/v1/keys",
    summary: "Make a key",
    body: KeyInputSchema,
    response: NewKeySchema,
    status: 201,
    handle: (call, { body }) => addKey(call, body),
  }),

  endpoint({
    method: "DELETE",
    path: "/v1/keys/{id}",
    summary: "Revoke a key",
    async handle(call, { params: { id } }) {
      const key = found(call.tenant.config.keys, id, "key");
      await editConfig(call, "Revoke a key", (config) => {
        const keys = without(config.keys, id);
        if (keys.some(({ scope }) => scope === "admin")) return { ...config, keys };
        throw new GatewayError("conflict", "This is the last admin key. Make another before you revoke it.");
      });
      await keyRevoked(call.env, call.tenant.id, key);
    },
  }),
];

export async function addKey(call: Editor, input: KeyInput): Promise<NewKey> {
  const { token, stored } = issueKey(call.env, call.tenant.id, input);
  await editConfig(call, "Make a key", (config) => ({ ...config, keys: [...config.keys, stored] }));
  return { ...showKey(stored), key: token };
}

function showKey({ hash: _, ...key }: StoredKey): Key {
  return key;
}
