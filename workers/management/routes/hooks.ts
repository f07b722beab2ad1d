import * as z from "zod";
import { EVENTS } from "../../../shared/core/formats/events.ts";
import type { TenantView } from "../../../shared/platform/tenancy/view.ts";
import { upsert, without } from "../../../shared/protocol/config.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import {
  HookInputSchema,
  HookOrderSchema,
  HookPatchSchema,
  type HookView,
  HookViewSchema,
} from "../../../shared/protocol/hook-input.ts";
import { MAX_HOOKS } from "../../../shared/protocol/limits.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { editConfig, found } from "../edit.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";
import { newHook, patchedHook, reordered, showHook } from "../hooks/changes.ts";
import { isFromSource } from "../hooks/import.ts";

const HookQuerySchema = PageQuerySchema.extend({
  limit: PageQuerySchema.shape.limit.unwrap().default(MAX_HOOKS),
  event: z.string().optional(),
  source: z.string().optional(),
});

export const hookEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/events",
    summary: "List the events, and what a hook can do on each",
    scopes: ["admin", "ingest", "device"],
    response: pageSchema(z.object({ dialect: z.string(), name: z.string(), family: z.string(), summary: z.string() })),
    handle: async () => ({ data: [...EVENTS] }),
  }),

  endpoint({
    method: "GET",
    path: "/v1/hooks",
    summary: "List hooks in the order that they run",
    query: HookQuerySchema,
    response: pageSchema(HookViewSchema),
    async handle({ tenant }, { query }) {
      const hooks = tenant.config.hooks.filter(
        (hook) =>
          (query.event === undefined || hook.event === query.event) &&
          (query.source === undefined || isFromSource(hook, query.source)),
      );
      return pageOf(hooks, query, (hook) => showInList(hook, tenant));
    },
  }),

  endpoint({
    method: "POST",
    path: "/v1/hooks",
    summary: "Add a hook after the others",
    body: HookInputSchema,
    response: HookViewSchema,
    status: 201,
    async handle(call, { body }) {
      const hook = newHook(body, call.env);
      await editConfig(call, `Add the hook "${hook.name}"`, (config) => ({
        ...config,
        hooks: [...config.hooks, hook],
      }));
      return showHook(hook);
    },
  }),

  endpoint({
    method: "POST",
    path: "/v1/hooks/reorder",
    summary: "Change the order of hooks",
    body: HookOrderSchema,
    response: pageSchema(HookViewSchema),
    async handle(call, { body }) {
      const { hooks } = await editConfig(call, "Reorder hooks", (config) => ({
        ...config,
        hooks: reordered(config.hooks, body.ids),
      }));
      return { data: hooks.map(showHook) };
    },
  }),

  endpoint({
    method: "GET",
    path: "/v1/hooks/{id}",
    summary: "Read a hook",
    response: HookViewSchema,
    handle: async ({ tenant }, { params }) => showHook(found(tenant.config.hooks, params.id, "hook")),
  }),

  endpoint({
    method: "PATCH",
    path: "/v1/hooks/{id}",
    summary: "Change a hook",
    body: HookPatchSchema,
    response: HookViewSchema,
    async handle(call, { params: { id }, body }) {
      const { name } = found(call.tenant.config.hooks, id, "hook");
      const { hooks } = await editConfig(call, `Change the hook "${name}"`, (config) => ({
        ...config,
        hooks: upsert(config.hooks, patchedHook(found(config.hooks, id, "hook"), body, call.env)),
      }));
      return showHook(found(hooks, id, "hook"));
    },
  }),

  endpoint({
    method: "DELETE",
    path: "/v1/hooks/{id}",
    summary: "Delete a hook",
    async handle(call, { params: { id } }) {
      const { name } = found(call.tenant.config.hooks, id, "hook");
      await editConfig(call, `Delete the hook "${name}"`, (config) => ({
        ...config,
        hooks: without(config.hooks, id),
      }));
    },
  }),
];

/** A hook whose own switch is on can still be off, and a list that did not say so would promise a guard. */
function showInList(stored: StoredHook, tenant: TenantView): HookView {
  const hook = showHook(stored);
  const off = hook.enabled && tenant.whyOff(stored);
  return off ? { ...hook, warnings: [`It does not run. ${off.message}`, ...(hook.warnings ?? [])] } : hook;
}
