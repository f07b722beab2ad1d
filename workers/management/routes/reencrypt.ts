import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { rootDirectory } from "../../../shared/platform/objects/directory.ts";
import { objectName, partsOfName } from "../../../shared/platform/objects/object.ts";
import { outboxesOf } from "../../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { pageSchema } from "../../../shared/protocol/page.ts";
import { operator } from "../access.ts";
import { ok, route } from "../route.ts";

const TENANTS_PER_CALL = 10;

export const reencryptRoutes = new OpenAPIHono().openapi(
  route(operator, {
    method: "post",
    path: "/v1/reencrypt",
    summary: "Encrypt a page of tenants with the current key, and list their ids",
    request: { query: z.object({ cursor: z.string().optional() }) },
    responses: ok(pageSchema(z.string())),
  }),
  async (c) => {
    const { env } = c.var.call;
    const { cursor } = c.req.valid("query");
    const range = { after: cursor && objectName(cursor), limit: TENANTS_PER_CALL };
    const ids = (await rootDirectory(env).list("TENANT", range)).map((name) => partsOfName(name)[0]);

    for (const id of ids)
      await Promise.all([tenantOf(env, id), ...outboxesOf(env, id)].map((object) => object.reseal()));
    return c.json({ data: ids, nextCursor: ids.length === TENANTS_PER_CALL ? ids.at(-1) : undefined });
  },
);
