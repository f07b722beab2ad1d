import { createMiddleware } from "hono/factory";
import { type Caller, loadCaller, readCaller, readDeadline } from "../../shared/platform/tenancy/cache.ts";
import { type JudgingDevice, judgingDevice } from "../../shared/platform/tenancy/judging-device.ts";
import { bearerOf, requireSecret, sameSecret } from "../../shared/platform/tenancy/keys.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import type { Scope } from "../../shared/protocol/key.ts";
import { tenantIdIn } from "../../shared/protocol/key-format.ts";
import type { Call, ManagementEnv, OperatorCall } from "./call.ts";
import { cameThroughProxy } from "./reverse-proxy.ts";
import type { Access } from "./route.ts";
import { forViewer } from "./viewer.ts";

export type PublicEnv = { Bindings: ManagementEnv };
type TenantEnv = PublicEnv & { Variables: { call: Call } };
type OperatorEnv = PublicEnv & { Variables: { call: OperatorCall } };

/** A tenant's key with one of these scopes. The handler finds the caller in `c.var.call`. */
export function keyWith(...scopes: Scope[]): Access<TenantEnv> {
  return scoped(scopes, readCaller);
}

/**
 * The same, from the cache that events use. It is for a route that a whole fleet calls at once. The cache takes a lease,
 * which the next write waits for, so a caller who is about to write sends `Cache-Control: no-cache`.
 */
export function cachedKeyWith(...scopes: Scope[]): Access<TenantEnv> {
  return scoped(scopes, (request, env, ctx) =>
    request.headers.get("cache-control") === "no-cache"
      ? readCaller(request, env)
      : loadCaller(request, { env, ctx, deadlineAtMs: readDeadline() }),
  );
}

function scoped(
  scopes: Scope[],
  find: (request: Request, env: ManagementEnv, ctx: Call["ctx"]) => Promise<Caller>,
): Access<TenantEnv> {
  const check = createMiddleware<TenantEnv>(async (c, next) => {
    const { env, executionCtx: ctx, req } = c;
    const { tenant, key } = await find(req.raw, env, ctx);
    if (!scopes.includes(key.scope)) {
      throw new GatewayError("forbidden", `This needs a key with the scope ${scopes.join(" or ")}, not ${key.scope}.`);
    }

    const expectedVersion = expectedVersionOf(req.raw);
    c.set("call", {
      env,
      ctx,
      isProxied: cameThroughProxy(req.raw, env),
      tenant,
      key,
      version: tenant.snapshot.version,
      expectedVersion,
    });
    c.header("cache-control", "no-store");
    await next();
    // A viewer's only writes are sign-ins, whose answers hold its own keys.
    if (key.scope === "viewer" && req.method === "GET" && c.res.headers.get("content-type")?.includes("json")) {
      c.res = Response.json(forViewer(await c.res.json(), tenant.config), { status: c.res.status });
    }
    if (c.res.ok) c.header("etag", `"${c.var.call.version}"`);
  });
  return { check, security: [{ key: scopes }] };
}

/** For a call that waits. What it waited for is given out only if the key has not been revoked meanwhile. */
export function ifStillAuthorized<T>(request: Request, env: ManagementEnv, waiting: Promise<T>): Promise<T> {
  return waiting.finally(() => readCaller(request, env));
}

export const admin = keyWith("admin");

/** For what shows activity, hooks or devices, and changes none of them. */
export const reader = keyWith("admin", "viewer");

/** An ingest key and a device key of one name. The handler finds the caller in `c.var.device`. */
export const bothKeys: Access<PublicEnv & { Variables: { device: JudgingDevice } }> = {
  security: [{ key: ["ingest"] }],
  async check(c, next) {
    c.set("device", await judgingDevice(c.req.raw, (request) => readCaller(request, c.env)));
    await next();
  },
};

export const operator: Access<OperatorEnv> = {
  security: [{ key: ["operator"] }],
  async check(c, next) {
    const token = bearerOf(c.req.raw);
    if (!sameSecret(token, requireSecret(c.env, "OPERATOR_TOKEN"))) {
      throw tenantIdIn(token)
        ? new GatewayError("forbidden", "This needs the operator token, not a tenant's key.")
        : new GatewayError("unauthorized", "That is not the operator token.");
    }

    c.set("call", { env: c.env, ctx: c.executionCtx, isProxied: cameThroughProxy(c.req.raw, c.env) });
    c.header("cache-control", "no-store");
    await next();
  },
};

export const anyone: Access<PublicEnv> = { security: [], check: (_, next) => next() };

function expectedVersionOf({ headers }: Request): number | undefined {
  const tag = headers.get("if-match");
  if (tag === null || tag === "*") return undefined;

  // Cloudflare weakens an ETag when it compresses the response.
  const version = /^(?:W\/)?"?(\d+)"?$/.exec(tag)?.[1];
  if (version === undefined)
    throw new GatewayError("bad_request", 'If-Match takes a version from an ETag, such as "12".');
  return Number(version);
}
