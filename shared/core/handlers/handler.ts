import type { Env } from "../../platform/objects/env.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { DeviceEntry } from "../../protocol/device.ts";
import type { HandlerType } from "../../protocol/handler.ts";
import type { SessionRef } from "../../protocol/session.ts";
import type { Limiter } from "../../util/limiter.ts";
import type { HandlerResult, HookCall } from "../engine/call.ts";
import type { EventRow } from "../formats/dialect.ts";

/** What the calls of one event, or of one delivery, have in common. */
export interface HandlerContext {
  env: Env;
  config: TenantConfig;
  /** The sender's device, if it holds a lease. Only model hooks need it. */
  device?: DeviceEntry | undefined;
  session: SessionRef;
  row: EventRow;
  traceId: string;
  traceparent?: string | undefined;
  /** Set for a non-blocking hook. The id stays the same over every attempt. */
  delivery?: { id: string; sequence: number; acceptedAtMs: number; headers?: Record<string, string> };
  /** The invocation's outbound connections. Hold one until the response's headers have come. */
  connections: Limiter;
  waitUntil(work: Promise<unknown>): void;
}

/** Every handler type has this shape. It reports trouble as a `Failure`, and stops its work when the call aborts. */
export type RunHandler<T extends HandlerType> = (call: HookCall<T>, context: HandlerContext) => Promise<HandlerResult>;
