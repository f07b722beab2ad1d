/**
 * The API's types for its clients, which import them as "#api". `tsc -p .` writes this file's declarations to `.types`,
 * and the clients are checked against those, since Workers' globals clash with Node's and a browser's.
 */
import type { ExtractSchema } from "hono/types";
import type { app } from "./app.ts";

type Routes = ExtractSchema<typeof app>;

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** The paths that take a method, written as `/v1/hooks/:id`. */
export type Path<M extends Method> = {
  [P in keyof Routes]: `$${Lowercase<M>}` extends keyof Routes[P] ? P : never;
}[keyof Routes];

/** The paths that answer a page of items. */
export type ListPath = { [P in Path<"GET">]: Output<"GET", P> extends { data: unknown[] } ? P : never }[Path<"GET">];

/** A request's `param`, `query` and `json`, as far as its route has them. */
export type Input<M extends Method, P extends Path<M>> = InputOf<M, Operation<M, P>["input"]>;
export type Output<M extends Method, P extends Path<M>> = Operation<M, P>["output"];

export type Query<P extends Path<"GET">> = Input<"GET", P> extends { query?: infer Q } ? Q : never;
export type Item<P extends ListPath> = Output<"GET", P> extends { data: (infer T)[] } ? T : never;

/** A function's last argument, which may be left out if the route requires nothing. */
export type Arguments<M extends Method, P extends Path<M>, Options> =
  Record<never, never> extends Input<M, P> ? [request?: Input<M, P> & Options] : [request: Input<M, P> & Options];

type Operation<M extends Method, P extends keyof Routes> = Extract<
  Routes[P][`$${Lowercase<M>}` & keyof Routes[P]],
  { input: unknown; output: unknown }
>;

type InputOf<M, Declared> = Omit<Declared, "query" | "json" | "header"> & QueryOf<Declared> & BodyOf<M, Declared>;

/** Hono makes `query` required, and zod types a number that it reads from text as `unknown`. */
type QueryOf<Declared> = Declared extends { query: infer Q }
  ? { query?: { [Name in keyof Q]: unknown extends Q[Name] ? number : Q[Name] } }
  : unknown;

/** What a user wrote, such as a file or an event. It is sent as it is, for the gateway to check. */
type RawBody = { body: string | Uint8Array | Blob };

type BodyOf<M, Declared> = Declared extends { json: infer Json }
  ? { json: Json } | RawBody
  : M extends "POST"
    ? Partial<RawBody>
    : unknown;
