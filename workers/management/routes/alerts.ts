import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { preprocessorHook } from "../../../shared/core/inbound/preprocessor.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import {
  type AlertRule,
  AlertRuleNameSchema,
  AlertRuleSchema,
  alertRulesOf,
  OpenAlertSchema,
} from "../../../shared/protocol/alert.ts";
import { SettingsSchema, type TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import { PageQuerySchema, pageFrom, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { admin, reader } from "../access.ts";
import { editConfig, found } from "../edit.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

/** A rule that was read from the API can be sent back as it is. */
const InputSchema = AlertRuleSchema.partial({ name: true, isDefault: true });

export const alertRoutes = new OpenAPIHono()
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/alerts",
      summary: "List the alerts on hooks and machines that have not ended",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(OpenAlertSchema)),
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { limit, cursor } = c.req.valid("query");
      const alerts = await tenantOf(env, tenant.id).openAlerts({ after: cursor, limit: limit + 1 });
      return c.json(pageFrom(alerts, limit, ({ id }) => id));
    },
  )
  .openapi(
    route(reader, {
      method: "get",
      path: "/v1/alert-rules",
      summary: "List the alert rules, the default one included",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(AlertRuleSchema)),
    }),
    (c) => c.json(pageOf(rulesOf(c.var.call.tenant.config), c.req.valid("query"), ({ rule }) => rule)),
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/alert-rules/{name}",
      summary: "Add or replace an alert rule",
      request: { params: z.object({ name: AlertRuleNameSchema }), body: json(InputSchema) },
      responses: ok(AlertRuleSchema),
    }),
    async (c) => {
      const { name } = c.req.valid("param");
      const { name: _, isDefault: __, ...rule } = c.req.valid("json");

      await editConfig(c.var.call, `Set the alert rule ${name}`, (config) => {
        const { alertRules } = config.settings;
        if (rule.hook !== undefined && rule.hook !== alertRules?.[name]?.hook) requireHook(config, rule.hook);
        const settings = parseInput(SettingsSchema, {
          ...config.settings,
          alertRules: { ...alertRules, [name]: rule },
        });
        return { ...config, settings };
      });
      return c.json({ name, ...rule, isDefault: false });
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/alert-rules/{name}",
      summary: "Delete an alert rule, or return the default one to how it came",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { name } = c.req.param();
      await editConfig(c.var.call, `Delete the alert rule ${name}`, (config) => {
        if (found(rulesOf(config), name, "alert rule").rule.isDefault) {
          throw new GatewayError("conflict", `${name} is built in. To switch it off, set "enabled" to false.`);
        }
        const { [name]: _, ...others } = config.settings.alertRules ?? {};
        const alertRules = Object.keys(others).length > 0 ? others : undefined;
        return { ...config, settings: { ...config.settings, alertRules } };
      });
      return c.body(null, 204);
    },
  );

function rulesOf({ settings }: TenantConfig): { id: string; rule: AlertRule }[] {
  return alertRulesOf(settings).map((rule) => ({ id: rule.name, rule }));
}

/** A rule on a misspelt name would never fire, and nobody would know. */
function requireHook(config: TenantConfig, wanted: string): void {
  const hooks = config.hooks.concat(preprocessorHook(config) ?? []);
  if (wanted.startsWith("device:") || hooks.some(({ id, name }) => wanted === id || wanted === name)) return;
  throw GatewayError.invalid([{ path: "hook", message: `There is no hook ${JSON.stringify(wanted)}` }]);
}
