import * as z from "zod";
// Not through `z.core`, which would bring every locale into each bundle.
import { toDotPath } from "zod/v4/core";
import { logFailure } from "../util/log.ts";

export const ERRORS = {
  bad_request: { status: 400, meaning: "The request is malformed." },
  unreadable: { status: 400, meaning: "The body is not valid JSON, or not a valid event." },
  unauthorized: { status: 401, meaning: "The key is missing, unknown, expired or revoked." },
  forbidden: { status: 403, meaning: "The key's scope does not allow this." },
  not_found: { status: 404, meaning: "There is no such route or item." },
  unknown_event: { status: 404, meaning: "The agent has no event of this name." },
  method_not_allowed: { status: 405, meaning: "The route does not take this method." },
  upload_timeout: { status: 408, meaning: "The body stalled, or passed the event's deadline." },
  conflict: { status: 409, meaning: "The item exists already, or its state does not allow this." },
  version_conflict: { status: 412, meaning: "The configuration has changed since the version in `If-Match`." },
  too_large: { status: 413, meaning: "The body is over its limit." },
  invalid: { status: 422, meaning: "A field or a parameter is wrong. `details` lists each fault." },
  limit_exceeded: { status: 422, meaning: "The change would pass one of the tenant's limits." },
  upgrade_required: { status: 426, meaning: "The route takes only a WebSocket." },
  rate_limited: { status: 429, meaning: "The tenant is over its rate. See `Retry-After`." },
  pending_limit: { status: 429, meaning: "The tenant's pending deliveries fill their quota. See `Retry-After`." },
  internal: { status: 500, meaning: "Hookyard failed. The operator's log has the cause." },
  hook_failed: { status: 502, meaning: "A hook failed on an event where a 2xx would mean that it had acted." },
  unavailable: { status: 503, meaning: "Storage did not answer, or the gateway is not set up." },
  loop_detected: { status: 508, meaning: "The event came from one of Hookyard's own hooks." },
} as const;

export type ErrorCode = keyof typeof ERRORS;

/** One fault or warning in a document, at a JSON path such as `hooks.Stop[0].matcher`. */
export const FindingSchema = z.object({ path: z.string(), message: z.string() });
export type Finding = z.infer<typeof FindingSchema>;

export const ErrorBodySchema = z.object({
  error: z.object({ code: z.string(), message: z.string(), details: z.array(FindingSchema).optional() }),
});
export type ErrorBody = z.infer<typeof ErrorBodySchema>;

/** An error that is safe to show to the caller. It does not survive RPC, so objects return plain data instead. */
export class GatewayError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly extra: { details?: Finding[]; retryAfterSeconds?: number } = {},
  ) {
    super(message);
  }

  /** A 422 whose message is enough to fix the first fault, and whose details list them all. */
  static invalid(faults: Finding[]): GatewayError {
    const first = faults.slice(0, 1).map(describeFinding).join();
    const more = faults.length > 1 ? ` (and ${faults.length - 1} more)` : "";
    return new GatewayError("invalid", first + more, { details: faults });
  }

  /** Hides an unexpected error's text, which may hold anything, and leaves it to the operator's log. */
  static from(error: unknown): GatewayError {
    if (error instanceof GatewayError) return error;
    logFailure("request.failed", {}, error);
    return new GatewayError("internal", "Hookyard had an internal error. Try again; the operator's log has the cause.");
  }

  get status(): number {
    return ERRORS[this.code].status;
  }

  get body(): ErrorBody {
    return { error: { code: this.code, message: this.message, details: this.extra.details } };
  }

  toResponse(headers?: Record<string, string>): Response {
    const { retryAfterSeconds } = this.extra;
    const response = Response.json(this.body, { status: this.status, headers });
    if (retryAfterSeconds !== undefined) response.headers.set("retry-after", String(retryAfterSeconds));
    if (this.code === "unauthorized") response.headers.set("www-authenticate", "Bearer");
    return response;
  }
}

export function findingsOf(error: z.ZodError, under: readonly PropertyKey[] = []): Finding[] {
  return error.issues.map((issue) => ({ path: jsonPath([...under, ...issue.path]), message: issue.message }));
}

export function jsonPath(segments: readonly PropertyKey[]): string {
  return toDotPath(segments);
}

export function describeFinding({ path, message }: Finding): string {
  return path === "" ? message : `${path}: ${message}`;
}

/** Parses input at a door, throwing a 422 that names each field at fault. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (!result.success) throw GatewayError.invalid(findingsOf(result.error));
  return result.data;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
