import * as z from "zod";
import { rootDirectory } from "../../../shared/platform/objects/directory.ts";
import { objectName, partsOfName } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { issueKey } from "../../../shared/platform/tenancy/keys.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { KeyInputSchema, NewKeySchema } from "../../../shared/protocol/key.ts";
import { PageQuerySchema, pageSchema } from "../../../shared/protocol/page.ts";
import { NewTenantSchema, TenantInputSchema, TenantSchema } from "../../../shared/protocol/tenant.ts";
import { type Editor, editConfig } from "../edit.ts";
import { type Endpoint, type OperatorCall, operatorEndpoint } from "../endpoint.ts";
import { mergePatch } from "../merge-patch.ts";
import { addKey } from "./keys.ts";

export const tenantEndpoints: Endpoint[] = [
  operatorEndpoint({
    method: "POST",
    path: "/v1/tenants",
    summary: "Create a tenant and its first admin key",
    body: TenantInputSchema,
    response: NewTenantSchema,
    status: 201,
    async handle({ env }, { body: { name, quotas = {} } }) {
      const tenant = { id: newId("tnt"), name, quotas, createdAt: new Date().toISOString() };
      const { token, stored } = issueKey(env, tenant.id, { scope: "admin", name: "First admin key" });
      await tenantOf(env, tenant.id).create(tenant, [stored]);
      return { ...tenant, adminKey: token };
    },
  }),

  operatorEndpoint({
    method: "GET",
    path: "/v1/tenants",
    summary: "List tenants",
    query: PageQuerySchema,
    response: pageSchema(TenantSchema),
    async handle({ env }, { query: { limit, cursor } }) {
      const names = await rootDirectory(env).list("TENANT", { after: cursor && objectName(cursor), limit });
      const ids = names.map((name) => partsOfName(name)[0]);
      const tenants = await Promise.all(ids.map((id) => tenantOf(env, id).describe()));
      return { data: tenants.filter((tenant) => !!tenant), nextCursor: ids.length === limit ? ids.at(-1) : undefined };
    },
  }),

  operatorEndpoint({
    method: "PATCH",
    path: "/v1/tenants/{id}",
    summary: "Rename a tenant, or change its quotas",
    body: z.record(z.string(), z.unknown()).describe("A JSON merge patch of `name` and `quotas`."),
    response: TenantSchema,
    async handle(call, { params, body }) {
      const { tenant } = await editConfig(asEditor(call, params.id), "Change the tenant", (config) => {
        const { name, quotas } = config.tenant;
        const changed = parseInput(TenantInputSchema, mergePatch({ name, quotas }, body));
        return { ...config, tenant: { ...config.tenant, name: changed.name, quotas: changed.quotas ?? {} } };
      });
      return tenant;
    },
  }),

  operatorEndpoint({
    method: "POST",
    path: "/v1/tenants/{id}/keys",
    summary: "Make a key for a tenant that has lost its own",
    body: KeyInputSchema,
    response: NewKeySchema,
    status: 201,
    handle: (call, { params, body }) => addKey(asEditor(call, params.id), body),
  }),
];

function asEditor(call: OperatorCall, id: string): Editor {
  if (!/^tnt_[0-9a-f]{28}$/.test(id)) throw new GatewayError("not_found", "There is no such tenant.");
  return { ...call, tenant: { id }, key: { id: "operator" } };
}
