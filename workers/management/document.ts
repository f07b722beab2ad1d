import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import * as z from "zod";
import { EVENTS } from "../../shared/core/formats/events.ts";
import type { EventRow } from "../../shared/core/formats/format.ts";
import { ERRORS, ErrorBodySchema } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { json } from "./route.ts";

const EventHeadersSchema = z
  .object({
    [HEADER.timeoutMs]: z.string().describe("How long the agent will wait. The answer comes a little sooner."),
    [HEADER.projectRoot]: z.string().describe("The session's project root, for path rules and `project` filters."),
    [HEADER.home]: z.string().describe("The user's home directory, for rules that start with `~/`."),
    [HEADER.idempotencyKey]: z
      .string()
      .describe("An event sent again under this key within 24 hours is not delivered again."),
    [HEADER.device]: z.string().describe("With an admin key, the device to send as."),
    traceparent: z.string().describe("If valid, it is passed on to http hooks, with `tracestate`."),
  })
  .partial();

const AnswerHeadersSchema = z
  .object({
    [HEADER.traceId]: z.string().describe("The id of the event's trace."),
    [HEADER.failedHooks]: z.string().describe("How many blocking hooks failed, if any did."),
    [HEADER.delivery]: z.string().describe("`refused` if the verdict stands, but the event is missing from the feeds."),
  })
  .partial();

const ERROR_LINES = Object.entries(ERRORS).map(
  ([code, { status, meaning }]) => `- \`${code}\` (${status}): ${meaning}`,
);

/** Made from the schemas that validate requests and from the event tables, so it cannot drift from either. */
export function openApiDocument({ definitions }: OpenAPIHono["openAPIRegistry"]): object {
  const routes = definitions.flatMap((definition) => (definition.type === "route" ? definition.route : []));
  const described = new OpenAPIHono();
  const registry = described.openAPIRegistry;

  registry.registerComponent("securitySchemes", "key", { type: "http", scheme: "bearer" });
  const { ref: error } = registry.registerComponent("responses", "Error", {
    description: ["What went wrong, by `code`:", "", ...ERROR_LINES].join("\n"),
    content: { "application/json": { schema: z.toJSONSchema(ErrorBodySchema) as object } },
  });
  for (const route of [...routes, ...EVENTS.map(eventRoute)]) {
    registry.registerPath({
      tags: [route.path.split("/")[2] ?? route.path.slice(1)],
      ...route,
      request: { params: paramsIn(route.path), ...route.request },
      responses: { ...route.responses, default: error },
    });
  }

  const info = { title: "Hookyard", version: "1" };
  return described.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ key: [] }] });
}

function paramsIn(path: string): z.ZodObject {
  return z.object(Object.fromEntries(Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => [name, z.string()])));
}

/** The family Workers serve these. */
function eventRoute({ name, summary, dialect, matcherTarget, decisions, effects }: EventRow): RouteConfig {
  const carries = [...decisions, ...effects].map((name) => `\`${name}\``).join(", ");
  const payload = z.looseObject({
    session_id: z.string().optional(),
    ...(matcherTarget && { [matcherTarget]: z.string().optional().describe("What a hook's matcher tests.") }),
  });

  return {
    method: "post",
    path: `/v1/events/${dialect}/${name}`,
    summary,
    tags: [`${dialect} events`],
    security: [{ key: ["ingest", "admin"] }],
    request: { headers: EventHeadersSchema, body: json(payload) },
    responses: {
      200: {
        description: carries === "" ? "Accepted." : `The answer, which can carry ${carries}.`,
        headers: AnswerHeadersSchema,
      },
    },
  };
}
