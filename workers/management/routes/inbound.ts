import { OpenAPIHono } from "@hono/zod-openapi";
import { preprocessorHook } from "../../../shared/core/inbound/preprocessor.ts";
import { patternFaults } from "../../../shared/core/match/faults.ts";
import { compileRegex } from "../../../shared/core/match/regex.ts";
import { checkHook } from "../../../shared/core/policy/hooks.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { inboxOf } from "../../../shared/platform/objects/inbox.ts";
import { redactHandler } from "../../../shared/platform/tenancy/secrets.ts";
import { type Finding, GatewayError } from "../../../shared/protocol/errors.ts";
import {
  type InboundSettings,
  InboundSettingsSchema,
  StoredMessageQuerySchema,
  StoredMessageSchema,
  StoredMessageSummarySchema,
} from "../../../shared/protocol/inbound.ts";
import { pageSchema } from "../../../shared/protocol/page.ts";
import { admin } from "../access.ts";
import { editConfig } from "../edit.ts";
import { requestFaults, withSecretsOf } from "../hooks/changes.ts";
import { maskedMessage, maskedMessageSummary } from "../masked.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

export const inboundRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/inbound",
      summary: "Read the pre-processor and the interpreters",
      responses: ok(InboundSettingsSchema),
    }),
    (c) => c.json(show(c.var.call.tenant.config.inbound)),
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/inbound",
      summary: "Replace the pre-processor and the interpreters",
      request: { body: json(InboundSettingsSchema) },
      responses: ok(InboundSettingsSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const body = c.req.valid("json");
      const { inbound } = await editConfig(call, "Change the inbound stage", (config) => ({
        ...config,
        inbound: checked(withStoredSecrets(body, config.inbound), call.env),
      }));
      return c.json(show(inbound));
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/inbound/messages",
      summary: "List the messages that the pre-processor stored, newest first",
      request: { query: StoredMessageQuerySchema },
      responses: ok(pageSchema(StoredMessageSummarySchema)),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { data, nextCursor } = await inboxOf(env, tenant.id).list(c.req.valid("query"));
      return c.json({ data: data.map((summary) => maskedMessageSummary(summary, tenant.scrub)), nextCursor });
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/inbound/messages/{id}",
      summary: "Read a stored message",
      responses: ok(StoredMessageSchema),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { id } = c.req.param();
      const message = await inboxOf(env, tenant.id).find(id);
      if (!message) throw noSuchMessage(id);
      return c.json(maskedMessage(message, tenant.scrub));
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/inbound/messages/{id}",
      summary: "Delete a stored message",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { id } = c.req.param();
      if (!(await inboxOf(env, tenant.id).remove(id))) throw noSuchMessage(id);
      return c.body(null, 204);
    },
  );

function show({ preprocessor, interpreters = [] }: InboundSettings = {}): InboundSettings {
  return {
    preprocessor: preprocessor && { ...preprocessor, handler: redactHandler(preprocessor.handler) },
    interpreters,
  };
}

/** Lets settings that were read from the API be sent back, masks and all. */
function withStoredSecrets(next: InboundSettings, stored: InboundSettings | undefined): InboundSettings {
  const [before, after] = [preprocessorHook({ inbound: stored }), preprocessorHook({ inbound: next })];
  if (!before || !after) return next;
  return { ...next, preprocessor: { ...next.preprocessor, handler: withSecretsOf(before, after).handler } };
}

function checked(inbound: InboundSettings, env: Env): InboundSettings {
  const faults = [
    ...preprocessorFaults(inbound, env).map((fault) => ({ ...fault, path: `preprocessor.${fault.path}` })),
    ...(inbound.interpreters ?? []).flatMap(({ pattern }, index) =>
      patternFaults(`interpreters[${index}].pattern`, () => pattern && compileRegex(pattern)),
    ),
  ];
  if (faults.length > 0) throw GatewayError.invalid(faults);
  return inbound;
}

function preprocessorFaults(inbound: InboundSettings, env: Env): Finding[] {
  const hook = preprocessorHook({ inbound });
  if (hook?.handler.type === "callback") {
    return [{ path: "handler.type", message: "A callback exists only on its device. Use a command or a URL" }];
  }
  return hook ? [...checkHook(hook), ...requestFaults(hook, env)] : [];
}

function noSuchMessage(id: string): GatewayError {
  return new GatewayError("not_found", `There is no stored message ${JSON.stringify(id)}.`);
}
