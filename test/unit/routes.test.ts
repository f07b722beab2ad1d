import { OpenAPIHono } from "@hono/zod-openapi";
import { expect, it } from "vitest";
import { NO_CONTENT, requireAccessRules, route } from "../../workers/management/route.ts";

const access = { security: [], check: (_, next) => next() };
const config = { method: "get", path: "/added", responses: NO_CONTENT };
const handler = (c) => c.body(null, 204);

it.for([
  ["app.get", (app) => app.get("/added", handler)],
  ["app.openapi", (app) => app.openapi(config, handler)],
])("refuses a route that %s added without an access rule", ([, add]) => {
  const guarded = new OpenAPIHono().openapi(route(access, { ...config, path: "/guarded" }), handler);
  const app = new OpenAPIHono().route("/", guarded);
  requireAccessRules(app.routes);

  add(app);
  expect(() => requireAccessRules(app.routes)).toThrow("GET /added has no access rule");
});
