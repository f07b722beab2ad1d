import type * as z from "zod";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Caller } from "../../shared/platform/tenancy/cache.ts";
import type { Scope } from "../../shared/protocol/key.ts";

export interface ManagementEnv extends Env {
  /** A secret. Whoever has it can create and delete tenants. */
  OPERATOR_TOKEN: string;
}

export interface OperatorCall {
  env: ManagementEnv;
  ctx: Pick<ExecutionContext, "waitUntil">;
}

/** Who asks. REST and MCP each make one, and pass it to the same functions. */
export interface Call extends OperatorCall, Caller {
  /** From `If-Match`: a write fails if the configuration has moved on from this version. */
  expectedVersion?: number | undefined;
  /** The version that the caller has now seen. A write updates it, and it goes back as the `ETag`. */
  version: number;
}

type Params<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | Params<Rest> : never;

export interface Input<Path, Query, Body> {
  params: Record<Params<Path>, string>;
  query: Query;
  body: Body;
  /** For an endpoint without a `body` schema that reads the request itself. */
  request: Request;
}

interface Spec<Path, Query, Body, Result> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** As OpenAPI writes it: `/v1/hooks/{id}`. */
  path: Path;
  summary: string;
  query?: z.ZodType<Query>;
  /** Other spellings of query parameters, each with the one that it stands for. */
  aliases?: Record<string, string>;
  body?: z.ZodType<Body>;
  /** Describes the result. Without a result the status is 204. */
  response?: z.ZodType<Result>;
  status?: 201 | 202;
}

type Handle<C, Path, Query, Body, Result> = (
  call: C,
  input: Input<Path, Query, Body>,
) => Promise<NoInfer<Result> | Response>;

/** One operation of the API. Routing, access, validation and the OpenAPI document all read this. */
export interface Endpoint extends Spec<string, unknown, unknown, unknown> {
  access: readonly Scope[] | "operator";
  handle(call: Call | OperatorCall, input: Input<string, unknown, unknown>): Promise<unknown>;
}

/** An operation within the caller's tenant. Only admin keys may call it, unless `scopes` says otherwise. */
export function endpoint<Path extends string, Query, Body, Result = void>(
  spec: Spec<Path, Query, Body, Result> & {
    scopes?: readonly Scope[];
    handle: Handle<Call, Path, Query, Body, Result>;
  },
): Endpoint {
  return { ...spec, access: spec.scopes ?? ["admin"] } as Endpoint;
}

export function operatorEndpoint<Path extends string, Query, Body, Result = void>(
  spec: Spec<Path, Query, Body, Result> & { handle: Handle<OperatorCall, Path, Query, Body, Result> },
): Endpoint {
  return { ...spec, access: "operator" } as Endpoint;
}
