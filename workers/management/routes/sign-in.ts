import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { bearerOf } from "../../../shared/platform/tenancy/keys.ts";
import { seal, unseal } from "../../../shared/platform/tenancy/seal.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { TicketSchema } from "../../../shared/protocol/key.ts";
import { admin, anyone } from "../access.ts";
import { created, ok, route } from "../route.ts";

const TICKET_MS = 10 * 60_000;
/** Stands where a tenant's id would, so that nothing else that is sealed passes for a ticket. */
const PURPOSE = "sign-in";

/** A link stays in a browser's history and a terminal's scrollback, so it holds a ticket: the key, sealed with an expiry. */
export const signInRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/tickets",
      summary: "Make a ticket for a sign-in link, which stands for this key for ten minutes",
      responses: created(TicketSchema),
    }),
    (c) => {
      const { env } = c.var.call;
      const expiresAt = new Date(Date.now() + TICKET_MS).toISOString();
      const sealed = seal(env, PURPOSE, JSON.stringify({ key: bearerOf(c.req.raw), expiresAt }));
      return c.json({ ticket: Buffer.from(sealed, "base64").toString("base64url"), expiresAt }, 201);
    },
  )
  .openapi(
    route(anyone, {
      method: "post",
      path: "/v1/tickets/redeem",
      hide: true,
      responses: ok(z.object({ key: z.string() })),
    }),
    (c) => c.json({ key: redeemTicket(c.env, bearerOf(c.req.raw)) }, 200, { "cache-control": "no-store" }),
  );

function redeemTicket(env: Env, ticket: string): string {
  const opened = openTicket(env, ticket);
  if (opened && Date.now() < Date.parse(opened.expiresAt)) return opened.key;

  const fault = opened ? "has expired" : "is incomplete, or from another gateway";
  throw new GatewayError("unauthorized", `The sign-in link ${fault}. "hookyard console" prints a new one.`);
}

function openTicket(env: Env, ticket: string): { key: string; expiresAt: string } | undefined {
  try {
    return JSON.parse(unseal(env, PURPOSE, ticket));
  } catch {
    return undefined;
  }
}
