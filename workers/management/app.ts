import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { discardBody } from "../../shared/protocol/body.ts";
import { findingsOf, GatewayError } from "../../shared/protocol/errors.ts";
import { anyone, type PublicEnv } from "./access.ts";
import { openApiDocument } from "./document.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { plainError } from "./plain-errors.ts";
import { requireAccessRules, route } from "./route.ts";
import { alertRoutes } from "./routes/alerts.ts";
import { backtestRoutes } from "./routes/backtest.ts";
import { coverageRoutes } from "./routes/coverage.ts";
import { deliveryRoutes } from "./routes/deliveries.ts";
import { deviceRoutes } from "./routes/devices.ts";
import { erasureRoutes } from "./routes/erasure.ts";
import { healthRoutes } from "./routes/health.ts";
import { hookRoutes } from "./routes/hooks.ts";
import { importRoutes } from "./routes/import.ts";
import { inboundRoutes } from "./routes/inbound.ts";
import { inviteRoutes } from "./routes/invites.ts";
import { keyRoutes } from "./routes/keys.ts";
import { linkRoutes } from "./routes/link.ts";
import { mcpServerRoutes } from "./routes/mcp-servers.ts";
import { modelRoutes } from "./routes/model.ts";
import { packRoutes } from "./routes/packs.ts";
import { publishingRoutes } from "./routes/publishing.ts";
import { reencryptRoutes } from "./routes/reencrypt.ts";
import { rolloutRoutes } from "./routes/rollout.ts";
import { secretRoutes } from "./routes/secrets.ts";
import { sessionRoutes } from "./routes/sessions.ts";
import { settingsRoutes } from "./routes/settings.ts";
import { signInRoutes } from "./routes/sign-in.ts";
import { tenantRoutes } from "./routes/tenants.ts";
import { traceRoutes } from "./routes/traces.ts";

z.config({ customError: plainError });

/** The REST API. The first match wins, so `/v1/hooks/export` comes before `/v1/hooks/{id}`. */
export const app = new OpenAPIHono<PublicEnv>({
  strict: false,
  defaultHook(result) {
    if (!result.success) throw GatewayError.invalid(findingsOf(result.error));
  },
})
  .route("/", healthRoutes)
  .route("/", importRoutes)
  .route("/", hookRoutes)
  .route("/", packRoutes)
  .route("/", publishingRoutes)
  .route("/", backtestRoutes)
  .route("/", keyRoutes)
  .route("/", inviteRoutes)
  .route("/", signInRoutes)
  .route("/", secretRoutes)
  .route("/", settingsRoutes)
  .route("/", tenantRoutes)
  .route("/", reencryptRoutes)
  .route("/", erasureRoutes)
  .route("/", traceRoutes)
  .route("/", rolloutRoutes)
  .route("/", deliveryRoutes)
  .route("/", deviceRoutes)
  .route("/", coverageRoutes)
  .route("/", alertRoutes)
  .route("/", linkRoutes)
  .route("/", sessionRoutes)
  .route("/", modelRoutes)
  .route("/", mcpServerRoutes)
  .route("/", inboundRoutes)
  .route("/", mcpRoutes);

/** It takes a tenth of a second to make, and no key to ask for. */
let documentText: string | undefined;

app.openapi(
  route(anyone, {
    method: "get",
    path: "/v1/openapi.json",
    hide: true,
    responses: { 200: { description: "Success" } },
  }),
  (c) => {
    documentText ??= JSON.stringify(openApiDocument(app.openAPIRegistry));
    return c.body(documentText, 200, { "content-type": "application/json" });
  },
);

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

requireAccessRules(app.routes);
