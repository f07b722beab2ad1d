import * as z from "zod";
// Not through `z.core`, which would bring every locale into each bundle.
import { toDotPath } from "zod/v4/core";
import { logFailure } from "../util/log.ts";

const STATUS_BY_CODE = {
  bad_request: 400,
  unreadable: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  unknown_event: 404,
  method_not_allowed: 405,
  upload_timeout: 408,
  conflict: 409,
  version_conflict: 412,
  too_large: 413,
  invalid: 422,
  limit_exceeded: 422,
  upgrade_required: 426,
  rate_limited: 429,
  pending_limit: 429,
  internal: 500,
  hook_failed: 502,
  unavailable: 503,
  loop_detected: 508,
} as const;

export type ErrorCode = keyof typeof STATUS_BY_CODE;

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
    return STATUS_BY_CODE[this.code];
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
