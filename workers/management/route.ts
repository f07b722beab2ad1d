import type { RouteConfig } from "@hono/zod-openapi";
import type { Env, MiddlewareHandler } from "hono";
import { every } from "hono/combine";
import { createMiddleware } from "hono/factory";
import type { RouterRoute } from "hono/types";
import * as z from "zod";
import { readDocument } from "../../shared/protocol/body.ts";

/** Who may call a route: the middleware that checks it, and the same rule for the OpenAPI document. */
export interface Access<E extends Env> {
  check: MiddlewareHandler<E>;
  security: RouteConfig["security"];
}

interface Json<Schema> {
  content: { "application/json": { schema: Schema } };
}

type Success<Schema> = Json<Schema> & { description: string };

const accessChecks = new WeakSet<object>();

/** A route for `app.openapi`, with an access rule that runs before any input is read. */
export function route<E extends Env, Path extends string, Config extends RouteConfig & { path: Path }>(
  { check, security }: Access<E>,
  config: Config,
): Config & { middleware: MiddlewareHandler<E> } {
  const body = config.request?.body?.content["application/json"];
  const validatesBody = body && "schema" in body && body.schema instanceof z.ZodType;
  // A body can take any time to arrive, and the key may be revoked meanwhile.
  const middleware = validatesBody ? every(check, normalizeBody, check) : check;
  accessChecks.add(middleware);
  return { ...config, security, middleware };
}

/** Throws unless each of an app's routes starts with an access rule, so that one added by `app.get` cannot be served. */
export function requireAccessRules(routes: readonly RouterRoute[]): void {
  for (const { method, path } of routes) {
    const first = routes.find((other) => other.method === method && other.path === path);
    if (!first || !accessChecks.has(first.handler)) throw new Error(`${method} ${path} has no access rule.`);
  }
}

/**
 * Hono's validator wants a JSON content type, and reads a body of any size. `curl -d` sends another type, so this
 * hands the validator a checked body under the right one.
 */
const normalizeBody = createMiddleware(async ({ req }, next) => {
  const body = await readJson(req.raw);
  const headers = new Headers(req.raw.headers);
  headers.set("content-type", "application/json");
  req.raw = new Request(req.url, { method: req.method, headers, body });
  await next();
});

/** The text of a request's JSON object, within the size limit. No body is an empty object. */
export async function readJson(request: Request): Promise<string> {
  if (!request.body || request.headers.get("content-length") === "0") return "{}";
  return (await readDocument(request, "The body")).text;
}

export function json<Schema extends z.ZodType>(schema: Schema): Json<Schema> & { required: true } {
  return { required: true, content: { "application/json": { schema } } };
}

/** A body that the handler reads itself. */
export function rawBody(description: string): Json<object> & { description: string } {
  return { description, content: { "application/json": { schema: {} } } };
}

export function ok<Schema extends z.ZodType>(schema: Schema): { 200: Success<Schema> } {
  return { 200: success(schema) };
}

export function created<Schema extends z.ZodType>(schema: Schema): { 201: Success<Schema> } {
  return { 201: success(schema) };
}

export function accepted<Schema extends z.ZodType>(schema: Schema): { 202: Success<Schema> } {
  return { 202: success(schema) };
}

export const NO_CONTENT = { 204: { description: "Success" } };
export const WEBSOCKET = { 101: { description: "The WebSocket is open" } };

function success<Schema>(schema: Schema): Success<Schema> {
  return { description: "Success", content: { "application/json": { schema } } };
}
