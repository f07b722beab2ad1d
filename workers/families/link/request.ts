import type { Env } from "../../../shared/platform/objects/env.ts";
import type { JudgingDevice } from "../../../shared/platform/tenancy/judging-device.ts";
import { readTraceContext, type TraceContext } from "../../../shared/protocol/trace-context.ts";

/** A request of a device whose keys have been checked. */
export interface LinkRequest extends JudgingDevice {
  env: Env;
  ctx: ExecutionContext;
  request: Request;
  /** For lookups. */
  deadlineAtMs: number;
}

/** It goes into the headers of a hook's request, so a device's word for it is checked as an agent's is. */
export function checkedTraceContext({ traceparent, tracestate }: TraceContext): TraceContext {
  return readTraceContext({ get: (name) => (name === "traceparent" ? traceparent : tracestate) ?? null });
}
