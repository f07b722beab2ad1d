import type { Env } from "../../../shared/platform/objects/env.ts";
import { bearerOf } from "../../../shared/platform/tenancy/keys.ts";
import { seal, unseal } from "../../../shared/platform/tenancy/seal.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { TicketSchema } from "../../../shared/protocol/key.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";

const TICKET_MS = 10 * 60_000;
/** Stands where a tenant's id would, so that nothing else that is sealed passes for a ticket. */
const PURPOSE = "sign-in";

/** A link stays in a browser's history and a terminal's scrollback, so it holds a ticket: the key, sealed with an expiry. */
export const signInEndpoints: Endpoint[] = [
  endpoint({
    method: "POST",
    path: "/v1/tickets",
    summary: "Make a ticket for a sign-in link, which stands for this key for ten minutes",
    response: TicketSchema,
    status: 201,
    async handle({ env }, { request }) {
      const expiresAt = new Date(Date.now() + TICKET_MS).toISOString();
      const sealed = seal(env, PURPOSE, JSON.stringify({ key: bearerOf(request), expiresAt }));
      return { ticket: Buffer.from(sealed, "base64").toString("base64url"), expiresAt };
    },
  }),
];

export function redeemTicket(env: Env, ticket: string): string {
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
