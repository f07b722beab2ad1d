import { Hono } from "hono";
import { rootDirectory } from "../../shared/platform/objects/directory.ts";
import { bearerOf, requireSecret } from "../../shared/platform/tenancy/keys.ts";
import { discardBody, readDocument } from "../../shared/protocol/body.ts";
import { GatewayError, parseInput } from "../../shared/protocol/errors.ts";
import { operatorCall, tenantCall } from "./access.ts";
import type { Endpoint, ManagementEnv, OperatorCall } from "./endpoint.ts";
import { hooksSectionSchema } from "./mcp/hooks-section.ts";
import { openApiDocument } from "./openapi.ts";
import { ENDPOINTS } from "./routes/index.ts";
import { redeemTicket } from "./routes/sign-in.ts";

const app = new Hono<{ Bindings: ManagementEnv }>({ strict: false });

app.get("/healthz", async (context) => {
  requireSecret(context.env, "ENCRYPTION_KEY");
  requireSecret(context.env, "OPERATOR_TOKEN");
  await rootDirectory(context.env).list("TENANT", { limit: 1 });
  return context.json({ status: "ok" });
});

app.get("/v1/openapi.json", (context) => context.json(openApiDocument(ENDPOINTS)));

app.get("/api/manage-mcp/schema/hooks", (context) => context.json(hooksSectionSchema()));

app.post("/v1/tickets/redeem", ({ env, req }) =>
  Response.json({ key: redeemTicket(env, bearerOf(req.raw)) }, { headers: { "cache-control": "no-store" } }),
);

for (const endpoint of ENDPOINTS) {
  app.on(endpoint.method, endpoint.path.replace(/\{(\w+)\}/g, ":$1"), ({ req, env, executionCtx }) =>
    serve(endpoint, req.raw, { env, ctx: executionCtx }, { params: req.param(), query: req.query() }),
  );
}

app.notFound(({ req }) => {
  throw new GatewayError(
    "not_found",
    `There is no ${req.method} ${req.path}. GET /v1/openapi.json lists what there is.`,
  );
});

app.onError(async (error, { req }) => {
  await discardBody(req.raw);
  return GatewayError.from(error).toResponse();
});

export default { fetch: app.fetch } satisfies ExportedHandler<ManagementEnv>;

async function serve(
  endpoint: Endpoint,
  request: Request,
  base: OperatorCall,
  { params, query }: Record<"params" | "query", Record<string, string>>,
): Promise<Response> {
  const { access } = endpoint;
  const call = access === "operator" ? operatorCall(request, base) : await tenantCall(request, base, access);

  const result = await endpoint.handle(call, {
    request,
    params,
    query: endpoint.query && parseInput(endpoint.query, respelt(query, endpoint.aliases)),
    body: endpoint.body && parseInput(endpoint.body, await readJson(request)),
  });
  if (result instanceof Response) return result;

  const headers = { "cache-control": "no-store", ...("version" in call && { etag: `"${call.version}"` }) };
  return result === undefined
    ? new Response(null, { status: 204, headers })
    : Response.json(result, { status: endpoint.status ?? 200, headers });
}

function respelt(query: Record<string, string>, aliases: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(query).map(([name, value]) => [Object.hasOwn(aliases, name) ? aliases[name] : name, value]),
  );
}

/** The content type is not checked, since `curl -d` sends the wrong one. No body is an empty object. */
async function readJson(request: Request): Promise<unknown> {
  if (!request.body || request.headers.get("content-length") === "0") return {};
  return (await readDocument(request, "The body")).value;
}
