import { OpenAPIHono } from "@hono/zod-openapi";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { type SignInRecord, tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { bearerOf, hashKey, lookupFor, newToken } from "../../../shared/platform/tenancy/keys.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { type SignIn, SignInInputSchema, SignInSchema, TicketSchema } from "../../../shared/protocol/key.ts";
import { anyone, reader } from "../access.ts";
import { interruptFollowers } from "../activity.ts";
import { created, json, NO_CONTENT, ok, route } from "../route.ts";

const TICKET_MS = 10 * 60_000;
const SIGN_IN_MS = 12 * 60 * 60_000;
const REMEMBERED_MS = 30 * 24 * 60 * 60_000;

/**
 * A browser holds a sign-in: a key of its own that acts as an admin's or a viewer's key, and can be ended without revoking that one.
 * A link stays in a browser's history and a terminal's scrollback, so it holds only a ticket, good for one sign-in.
 */
export const signInRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "post",
      path: "/v1/tickets",
      summary: "Make a ticket for a sign-in link, which works once within ten minutes",
      responses: created(TicketSchema),
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      const { key: ticket, expiresAt } = await issue(env, tenant.id, { kind: "ticket", keyId: key.id }, TICKET_MS);
      return c.json({ ticket, expiresAt }, 201);
    },
  )
  .openapi(
    route(anyone, { method: "post", path: "/v1/tickets/redeem", hide: true, responses: ok(SignInSchema) }),
    async (c) => c.json(await redeemTicket(c.env, bearerOf(c.req.raw)), 200, { "cache-control": "no-store" }),
  )
  .openapi(
    route(reader, {
      method: "post",
      path: "/v1/sign-ins",
      summary: "Make a sign-in, which acts as this key until it expires or is ended",
      request: { body: json(SignInInputSchema) },
      responses: created(SignInSchema),
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      const lifeMs = c.req.valid("json").remember ? REMEMBERED_MS : SIGN_IN_MS;
      return c.json(await issue(env, tenant.id, { kind: "sign-in", keyId: key.id }, lifeMs), 201);
    },
  )
  .openapi(
    route(reader, {
      method: "delete",
      path: "/v1/sign-ins/current",
      summary: "End the sign-in that makes this call",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      if (key.signInEndsAtMs === undefined) {
        throw new GatewayError("conflict", "This is a key, not a sign-in. To end it, revoke it.");
      }
      await tenantOf(env, tenant.id).endSignIn(key.hash);
      c.executionCtx.waitUntil(interruptFollowers(env, tenant.id));
      return c.body(null, 204);
    },
  );

async function issue(
  env: Env,
  tenantId: string,
  record: Pick<SignInRecord, "kind" | "keyId">,
  lifeMs: number,
): Promise<SignIn> {
  const key = newToken(env, tenantId);
  const expiresAtMs = Date.now() + lifeMs;
  await tenantOf(env, tenantId).addSignIn({ ...record, hash: hashKey(key), expiresAtMs });
  return { key, expiresAt: new Date(expiresAtMs).toISOString() };
}

async function redeemTicket(env: Env, ticket: string): Promise<SignIn> {
  const lookup = lookupFor(env, ticket);
  const keyId = lookup && (await tenantOf(env, lookup.tenantId).spendTicket(lookup.keyHash));
  if (lookup && keyId) return issue(env, lookup.tenantId, { kind: "sign-in", keyId }, SIGN_IN_MS);

  const fault = lookup
    ? "has been used, has expired, or is of a revoked key"
    : "is incomplete, or from another gateway";
  throw new GatewayError("unauthorized", `The sign-in link ${fault}. Get a new one.`);
}
