import * as z from "zod";
import type { EventRow } from "../../shared/core/formats/dialect.ts";
import { EVENTS } from "../../shared/core/formats/events.ts";
import { ErrorBodySchema } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Endpoint } from "./endpoint.ts";

type Json = Record<string, unknown>;

const ERROR_RESPONSE = { $ref: "#/components/responses/Error" };

const EVENT_HEADERS = {
  [HEADER.timeoutMs]: "How long the agent will wait. The answer comes a little sooner.",
  [HEADER.projectRoot]: "The session's project root, for path rules and `project` filters.",
  [HEADER.home]: "The user's home directory, for rules that start with `~/`.",
  [HEADER.idempotencyKey]: "An event sent again under this key within 24 hours is not delivered again.",
};

/** Made from the schemas that validate requests and from the event tables, so it cannot drift from either. */
export function openApiDocument(endpoints: readonly Endpoint[]): Json {
  const paths: Record<string, Json> = {};
  for (const endpoint of endpoints) {
    paths[endpoint.path] = { ...paths[endpoint.path], [endpoint.method.toLowerCase()]: operationOf(endpoint) };
  }
  for (const row of EVENTS) paths[`/v1/events/${row.dialect}/${row.name}`] = { post: eventOperationOf(row) };

  return {
    openapi: "3.1.0",
    info: { title: "Hookyard", version: "1" },
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
      responses: { Error: { description: "What went wrong", content: jsonContent(ErrorBodySchema, "output") } },
    },
  };
}

function operationOf({ method, path, summary, access, query, body, response, status }: Endpoint): Json {
  const inPath = Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) =>
    parameter(name, "path", { type: "string" }, true),
  );
  const { properties = {}, required = [] } = query ? jsonSchemaOf(query, "input") : {};
  const inQuery = Object.entries(properties).map(([name, schema]) =>
    parameter(name, "query", schema, required.includes(name)),
  );

  return {
    summary,
    tags: [path.split("/")[2] ?? path.slice(1)],
    security: [{ key: access === "operator" ? [access] : access }],
    parameters: [...inPath, ...inQuery],
    // An endpoint without a schema may still read the request itself, as import does.
    requestBody:
      method === "GET" || method === "DELETE"
        ? undefined
        : { required: !!body, content: jsonContent(body ?? z.unknown(), "input") },
    responses: {
      [status ?? (response ? 200 : "2XX")]: {
        description: "Success",
        content: response && jsonContent(response, "output"),
      },
      default: ERROR_RESPONSE,
    },
  };
}

function eventOperationOf({ summary, dialect, matcherTarget, decisions, effects }: EventRow): Json {
  const carries = [...decisions, ...effects].map((name) => `\`${name}\``).join(", ");
  const payload = z.looseObject({
    session_id: z.string().optional(),
    ...(matcherTarget && { [matcherTarget]: z.string().optional().describe("What a hook's matcher tests.") }),
  });

  return {
    summary,
    tags: [`${dialect} events`],
    security: [{ key: ["ingest", "admin"] }],
    parameters: Object.entries(EVENT_HEADERS).map(([name, description]) =>
      parameter(name, "header", { type: "string", description }, false),
    ),
    requestBody: { required: true, content: jsonContent(payload, "input") },
    responses: {
      200: {
        description: carries === "" ? "Accepted." : `The answer, which can carry ${carries}.`,
        headers: { [HEADER.traceId]: { schema: { type: "string" } } },
      },
      default: ERROR_RESPONSE,
    },
  };
}

function parameter(name: string | undefined, place: string, schema: unknown, required: boolean): Json {
  return { name, in: place, required, schema };
}

function jsonContent(schema: z.ZodType, io: "input" | "output"): Json {
  return { "application/json": { schema: jsonSchemaOf(schema, io) } };
}

export function jsonSchemaOf(schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return json;
}
