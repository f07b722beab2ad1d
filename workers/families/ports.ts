import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import { kindOf, runHandler } from "../../shared/core/handlers/index.ts";
import type { JudgePorts } from "../../shared/core/pipeline/ports.ts";
import { callObject } from "../../shared/platform/call-object.ts";
import { handlerPorts } from "../../shared/platform/handler-ports.ts";
import { inboxOf } from "../../shared/platform/objects/inbox.ts";
import { sessionOf } from "../../shared/platform/objects/session.ts";
import { withoutSecrets } from "../../shared/platform/tenancy/scrub.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { readTraceContext } from "../../shared/protocol/trace-context.ts";
import { systemClock } from "../../shared/util/clock.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { storeDeliveries } from "./enqueue.ts";
import type { IncomingEvent } from "./event.ts";

/** What the pipeline needs for one event, as a family Worker provides it. */
export function judgePorts(event: IncomingEvent): JudgePorts {
  const { env, tenant, session, headers, answerByMs } = event;
  let handlers: HandlerContext | undefined;
  return {
    clock: systemClock,
    async invoke(call) {
      handlers ??= handlerContext(event);
      const result = await runHandler(call, handlers);
      // A command or a callback is given none of the tenant's secrets.
      return kindOf(call.hook).places.includes("gateway")
        ? withoutSecrets(result, call.payload, tenant.config)
        : result;
    },
    scrub: (...args) => tenant.scrub(...args),
    withSession: (use, deadlineAtMs) => callObject(() => use(sessionOf(env, session)), { deadlineAtMs }),
    storeDeliveries: (hooks, payload, verdict) => storeDeliveries(event, hooks, payload, verdict),
    isGuarded: headers.get(HEADER.guarded) ? () => event.source.row.decisions.includes("ask") : undefined,
    storeMessage(message) {
      // With a key, a second try finds the message of the first.
      const key = headers.get(HEADER.idempotencyKey) ?? message.id;
      return callObject(() => inboxOf(env, tenant.id).store(message, key), { deadlineAtMs: answerByMs });
    },
  };
}

function handlerContext(event: IncomingEvent): HandlerContext {
  const { env, request, tenant, session, source, traceId } = event;
  return Object.assign(handlerPorts(event, new Limiter(env.OUTBOUND_CONNECTIONS)), {
    config: tenant.config,
    session,
    agent: source.agent,
    row: source.row,
    traceId,
    ...readTraceContext(request.headers),
  });
}
