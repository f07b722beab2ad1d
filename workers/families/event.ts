import type { AcceptedEvent, Arrival } from "../../shared/core/pipeline/event.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Caller } from "../../shared/platform/tenancy/cache.ts";
import type { EventMemory } from "./event-memory.ts";

/** An event as a Worker received it. */
export interface EventRequest extends Arrival {
  env: Env;
  ctx: ExecutionContext;
  request: Request;
}

export type IncomingEvent = EventRequest & AcceptedEvent & Caller;

/** What has been learned of an event so far. However it ends, the answer and the trace use all of it. */
export type PartialRequest = EventRequest & Partial<IncomingEvent> & { memory?: EventMemory };
