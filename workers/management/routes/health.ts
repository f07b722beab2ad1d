import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { checkObjects } from "../../../shared/platform/health.ts";
import { requireSecret } from "../../../shared/platform/tenancy/keys.ts";
import { anyone } from "../access.ts";
import { ok, route } from "../route.ts";

export const healthRoutes = new OpenAPIHono().openapi(
  route(anyone, { method: "get", path: "/healthz", hide: true, responses: ok(z.object({ status: z.string() })) }),
  async (c) => {
    requireSecret(c.env, "ENCRYPTION_KEY");
    requireSecret(c.env, "OPERATOR_TOKEN");
    await checkObjects(c.env);
    return c.json({ status: "ok" });
  },
);
