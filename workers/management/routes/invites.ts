import { OpenAPIHono } from "@hono/zod-openapi";
import { callObject } from "../../../shared/platform/call-object.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { bearerOf, hashKey, issueKey, lookupFor, newToken } from "../../../shared/platform/tenancy/keys.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import {
  InvitationSchema,
  type Invite,
  InviteInputSchema,
  InviteSchema,
  JoinedSchema,
  JoinInputSchema,
  NewInviteSchema,
} from "../../../shared/protocol/invite.ts";
import { inviteRefusal } from "../../../shared/protocol/invite-refusal.ts";
import { INVITE_LIMITS, MAX_KEYS } from "../../../shared/protocol/limits.ts";
import { PageQuerySchema, pageFrom, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, type PublicEnv } from "../access.ts";
import { noSuchTenant } from "../edit.ts";
import { type Access, created, json, NO_CONTENT, ok, route } from "../route.ts";

interface Invitation {
  tenant: { id: string; name: string };
  invite: Invite;
  hash: string;
}

/** The token of an invite, spent or not. It is no key, and opens no other route. */
const invited: Access<PublicEnv & { Variables: { invitation: Invitation } }> = {
  security: [{ key: ["invite"] }],
  async check(c, next) {
    const lookup = lookupFor(c.env, bearerOf(c.req.raw));
    if (!lookup) throw new GatewayError("unauthorized", "The invite is incomplete, or from another gateway.");

    const { tenantId, keyHash: hash } = lookup;
    const found = await callObject(() => tenantOf(c.env, tenantId).invitation(hash), { deadlineAtMs: readDeadline() });
    if (found === "key") throw new GatewayError("forbidden", 'This is a key. "hookyard invite" makes an invite.');
    if (!found) throw new GatewayError("unauthorized", inviteRefusal());

    c.set("invitation", { tenant: { id: tenantId, name: found.tenantName }, invite: found.invite, hash });
    c.header("cache-control", "no-store");
    await next();
  },
};

export const inviteRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/invites",
      summary: "List invites",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(InviteSchema)),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { limit, cursor } = c.req.valid("query");
      const invites = await tenantOf(env, tenant.id).invites({ after: cursor, limit: limit + 1 });
      return c.json(pageFrom(invites, limit, ({ id }) => id));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/invites",
      summary: "Make an invite, with which a machine gets keys of its own",
      request: { body: json(InviteInputSchema) },
      responses: created(NewInviteSchema),
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      const { name, uses, expiresInSeconds } = c.req.valid("json");
      const [token, nowMs] = [newToken(env, tenant.id), Date.now()];
      const invite = {
        id: newId("inv"),
        name,
        uses,
        used: 0,
        createdAt: new Date(nowMs).toISOString(),
        createdBy: key.id,
        expiresAt: new Date(nowMs + expiresInSeconds * 1000).toISOString(),
      };

      const result = await tenantOf(env, tenant.id).addInvite({ ...invite, hash: hashKey(token) });
      if (result === "missing") throw noSuchTenant();
      if (result === "full") {
        throw new GatewayError("limit_exceeded", `A tenant can have ${INVITE_LIMITS.count} invites. Revoke some.`);
      }
      return c.json({ ...invite, state: "open" as const, token }, 201);
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/invites/{id}",
      summary: "Revoke an invite. The machines that joined with it stay",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { id } = c.req.param();
      if (await tenantOf(env, tenant.id).removeInvite(id)) return c.body(null, 204);
      throw new GatewayError("not_found", `There is no invite ${JSON.stringify(id)}.`);
    },
  )
  .openapi(
    route(invited, {
      method: "get",
      path: "/v1/join",
      summary: "Describe the invite that makes this call, without spending it",
      responses: ok(InvitationSchema),
    }),
    (c) => {
      const { tenant, invite } = c.var.invitation;
      return c.json({ tenant, invite: { name: invite.name, state: invite.state, expiresAt: invite.expiresAt } });
    },
  )
  .openapi(
    route(invited, {
      method: "post",
      path: "/v1/join",
      summary: "Spend one use of an invite on a new device and its two keys",
      request: { body: json(JoinInputSchema) },
      responses: created(JoinedSchema),
    }),
    async (c) => {
      const { env } = c;
      const { tenant, invite, hash } = c.var.invitation;
      const { attempt = crypto.randomUUID(), ...input } = c.req.valid("json");
      const ingest = issueKey(env, tenant.id, { scope: "ingest", createdBy: invite.id });
      const device = issueKey(env, tenant.id, { scope: "device", createdBy: invite.id });
      const request = { ...input, hash, attemptHash: hashKey(hash + attempt), keys: [ingest.stored, device.stored] };

      const result = await callObject(() => tenantOf(env, tenant.id).join(request), { deadlineAtMs: readDeadline() });
      if (result.kind === "refused") throw new GatewayError("unauthorized", inviteRefusal(result.state));
      if (result.kind === "full") {
        throw new GatewayError("limit_exceeded", `The tenant has its ${MAX_KEYS} keys. Ask an admin to remove some.`);
      }
      return c.json({ tenant, device: result.device, ingestKey: ingest.token, deviceKey: device.token }, 201);
    },
  );
