import type { TestTenant } from "../gateway.ts";
import { code, described, page, table } from "./markdown.ts";

export async function apiPage(tenant: TestTenant) {
  const { paths, components } = (await tenant.request("GET", "/v1/openapi.json")).json;
  const routes = Object.entries<object>(paths)
    .filter(([path]) => !path.startsWith("/v1/events/"))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { summary, security }]) => [
        code(`${method.toUpperCase()} ${path}`),
        security?.[0]?.key.join(", ") ?? "none",
        described(`${method} ${path}`, summary),
      ]),
    );
  const event = paths["/v1/events/claude-code/PreToolUse"].post;
  const headerRow = ([name, { description }]) => [code(name), described(name, description)];
  const metrics = (await tenant.request("GET", "/v1/metrics")).text;

  return page(
    "The API",
    "`GET /v1/openapi.json` has all of this, with every parameter and schema. [Operations](operations.md#the-api) has the conventions.",
    "## Routes",
    table(
      ["Route", "Key", "Does"],
      [
        [code("GET /healthz"), "none", "Answer 200 when ready, and 503 if storage is stuck"],
        [code("GET /v1/openapi.json"), "none", "Describe every route and schema"],
        [code("POST /v1/tickets/redeem"), "a ticket", "Spend the ticket, and return a sign-in"],
        [code("POST /v1/events/{agent}/{event}"), "ingest, admin", "Judge an [event](events.md)"],
        ...routes,
      ],
    ),
    "## Headers",
    table(
      ["With an event", "Meaning"],
      event.parameters.map((parameter) => headerRow([parameter.name, parameter])),
    ),
    table(["With its answer", "Meaning"], Object.entries(event.responses[200].headers).map(headerRow)),
    "## Errors",
    components.responses.Error.description,
    "## Metrics",
    "`GET /v1/metrics` serves these in Prometheus's text format.",
    table(
      ["Metric", "Type", "Meaning"],
      Array.from(metrics.matchAll(/^# HELP (\S+) (.+)\n# TYPE \S+ (\w+)/gm), ([, name, help, type]) => [
        code(name),
        type,
        help,
      ]),
    ),
  );
}
