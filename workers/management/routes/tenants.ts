import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { callObject } from "../../../shared/platform/call-object.ts";
import { rootDirectory } from "../../../shared/platform/objects/directory.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { objectName, partsOfName } from "../../../shared/platform/objects/object.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { issueKey } from "../../../shared/platform/tenancy/keys.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { KeyInputSchema, NewKeySchema } from "../../../shared/protocol/key.ts";
import { PageQuerySchema, pageSchema } from "../../../shared/protocol/page.ts";
import { NewTenantSchema, type Tenant, TenantInputSchema, TenantSchema } from "../../../shared/protocol/tenant.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { operator } from "../access.ts";
import type { OperatorCall } from "../call.ts";
import { type Editor, editConfig, noSuchTenant } from "../edit.ts";
import { mergePatch } from "../merge-patch.ts";
import { created, json, ok, route } from "../route.ts";
import { addKey } from "./keys.ts";

export const tenantRoutes = new OpenAPIHono()
  .openapi(
    route(operator, {
      method: "post",
      path: "/v1/tenants",
      summary: "Create a tenant and its first admin key",
      request: { body: json(TenantInputSchema) },
      responses: created(NewTenantSchema),
    }),
    async (c) => {
      const { env } = c.var.call;
      const { name, quotas = {} } = c.req.valid("json");
      const tenant = { id: newId("tnt"), name, quotas, createdAt: new Date().toISOString() };
      const { token, stored } = issueKey(env, tenant.id, {
        scope: "admin",
        name: "First admin key",
        createdBy: "operator",
      });
      await tenantOf(env, tenant.id).create(tenant, stored);
      return c.json({ ...tenant, adminKey: token }, 201);
    },
  )
  .openapi(
    route(operator, {
      method: "get",
      path: "/v1/tenants",
      summary: "List tenants",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(TenantSchema)),
    }),
    async (c) => {
      const { env } = c.var.call;
      const { limit, cursor } = c.req.valid("query");
      const names = await rootDirectory(env).list("TENANT", { after: cursor && objectName(cursor), limit });
      const ids = names.map((name) => partsOfName(name)[0]);
      const tenants = await Promise.all(ids.map((id) => describeTenant(env, id)));
      return c.json({
        data: tenants.filter((tenant) => !!tenant),
        nextCursor: ids.length === limit ? ids.at(-1) : undefined,
      });
    },
  )
  .openapi(
    route(operator, {
      method: "patch",
      path: "/v1/tenants/{id}",
      summary: "Rename a tenant, or change its quotas",
      request: { body: json(z.record(z.string(), z.unknown()).describe("A JSON merge patch of `name` and `quotas`.")) },
      responses: ok(TenantSchema),
    }),
    async (c) => {
      const body = c.req.valid("json");
      const { tenant } = await editConfig(asEditor(c.var.call, c.req.param("id")), "Change the tenant", (config) => {
        const { name, quotas } = config.tenant;
        const changed = parseInput(TenantInputSchema, mergePatch({ name, quotas }, body));
        return { ...config, tenant: { ...config.tenant, name: changed.name, quotas: changed.quotas ?? {} } };
      });
      return c.json(tenant);
    },
  )
  .openapi(
    route(operator, {
      method: "post",
      path: "/v1/tenants/{id}/keys",
      summary: "Make a key for a tenant that has lost its own",
      request: { body: json(KeyInputSchema) },
      responses: created(NewKeySchema),
    }),
    async (c) => c.json(await addKey(asEditor(c.var.call, c.req.param("id")), c.req.valid("json")), 201),
  );

/** A tenant whose data is damaged is logged and left out, so that the others can be listed. */
async function describeTenant(env: Env, tenantId: string): Promise<Tenant | undefined> {
  try {
    const tenant = await callObject(() => tenantOf(env, tenantId).describe(), { deadlineAtMs: readDeadline() });
    if (!tenant) logFailure("tenant.unreadable", { tenantId }, "It is listed, but its object is empty.");
    return tenant;
  } catch (error) {
    logFailure("tenant.unreadable", { tenantId }, error);
    return undefined;
  }
}

function asEditor(call: OperatorCall, id: string): Editor {
  if (!/^tnt_[0-9a-f]{28}$/.test(id)) throw noSuchTenant();
  return { ...call, tenant: { id }, key: { id: "operator" } };
}
