import { authenticate, readTenant } from "../../shared/platform/tenancy/cache.ts";
import { bearerOf, requireSecret, sameSecret, tenantIdIn } from "../../shared/platform/tenancy/keys.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import type { Scope } from "../../shared/protocol/key.ts";
import type { Call, OperatorCall } from "./endpoint.ts";

export async function tenantCall(request: Request, base: OperatorCall, scopes: readonly Scope[]): Promise<Call> {
  const { tenant, key } = await authenticate(request, base.env, (tenantId) => readTenant(base.env, tenantId));
  if (!scopes.includes(key.scope)) {
    throw new GatewayError("forbidden", `This needs a key with the scope ${scopes.join(" or ")}, not ${key.scope}.`);
  }
  return { ...base, tenant, key, version: tenant.snapshot.version, expectedVersion: expectedVersionOf(request) };
}

export function operatorCall(request: Request, base: OperatorCall): OperatorCall {
  const token = bearerOf(request);
  if (sameSecret(token, requireSecret(base.env, "OPERATOR_TOKEN"))) return base;
  throw tenantIdIn(token)
    ? new GatewayError("forbidden", "This needs the operator token, not a tenant's key.")
    : new GatewayError("unauthorized", "That is not the operator token.");
}

function expectedVersionOf({ headers }: Request): number | undefined {
  const tag = headers.get("if-match");
  if (tag === null || tag === "*") return undefined;

  // Cloudflare weakens an ETag when it compresses the response.
  const version = /^(?:W\/)?"?(\d+)"?$/.exec(tag)?.[1];
  if (version === undefined)
    throw new GatewayError("bad_request", 'If-Match takes a version from an ETag, such as "12".');
  return Number(version);
}
