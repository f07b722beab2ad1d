import { OpenAPIHono } from "@hono/zod-openapi";
import { isFromPack, withoutPack, withPack } from "../../../shared/core/packs/apply.ts";
import { PACKS } from "../../../shared/core/packs/index.ts";
import type { Pack } from "../../../shared/core/packs/pack.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { type PackResult, PackResultSchema, type PackView, PackViewSchema } from "../../../shared/protocol/pack.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, reader } from "../access.ts";
import type { Call } from "../call.ts";
import { editConfig } from "../edit.ts";
import { ok, route } from "../route.ts";

export const packRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/packs",
      summary: "List the packs of rules, and whether the tenant has each",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(PackViewSchema)),
    }),
    (c) => {
      const packs = PACKS.map((pack) => ({ ...pack, id: pack.name }));
      return c.json(pageOf(packs, c.req.valid("query"), (pack) => showPack(pack, c.var.call.tenant.config.hooks)));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/packs/{name}",
      summary: "Add a pack's hooks, or update them and keep what you changed",
      responses: ok(PackResultSchema),
    }),
    async (c) => c.json(await change(c.var.call, c.req.param("name"), "Add", withPack)),
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/packs/{name}",
      summary: "Delete a pack's hooks",
      responses: ok(PackResultSchema),
    }),
    async (c) => c.json(await change(c.var.call, c.req.param("name"), "Remove", withoutPack)),
  );

function showPack(pack: Pack, hooks: readonly StoredHook[]): PackView {
  const { added, updated, removed } = withPack(hooks, pack).result;
  return {
    name: pack.name,
    summary: pack.summary,
    added: hooks.some((hook) => isFromPack(hook, pack.name)),
    upToDate: added.length + updated.length + removed.length === 0,
  };
}

async function change(call: Call, name: string, verb: string, apply: typeof withPack): Promise<PackResult> {
  const pack = PACKS.find((candidate) => candidate.name === name);
  if (!pack) {
    const names = PACKS.map((other) => other.name).join(", ");
    throw new GatewayError("not_found", `There is no pack ${JSON.stringify(name)}. The packs are: ${names}.`);
  }

  let result!: PackResult;
  await editConfig(call, `${verb} the pack "${name}"`, (config) => {
    const applied = apply(config.hooks, pack);
    result = applied.result;
    return { ...config, hooks: applied.hooks };
  });
  return result;
}
