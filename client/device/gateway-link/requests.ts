// What an event has to wait for the gateway for.
import type * as z from "zod";
import type { HandlerResult, HookCall } from "../../../shared/core/engine/call.ts";
import type { Arrival } from "../../../shared/core/pipeline/event.ts";
import {
  type EventRef,
  type HookHeaders,
  HookHeadersSchema,
  type HookRequest,
  HookResultSchema,
  MessageReceiptSchema,
} from "../../../shared/protocol/device-link.ts";
import { ErrorBodySchema, GatewayError, messageOf } from "../../../shared/protocol/errors.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import type { StoredMessage } from "../../../shared/protocol/inbound.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { type Failure, failed } from "../../../shared/protocol/outcome.ts";
import { joinHead, pack } from "../../../shared/protocol/packed-body.ts";
import { readTraceContext } from "../../../shared/protocol/trace-context.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { type Received, Refusal, readAnswer, type Transport } from "./transport.ts";
import type { LinkEvent, RelayedAnswer } from "./types.ts";

/** An agent's headers that the gateway reads, and the gateway's that an agent reads. The device's own token is none. */
const SENT_ON: readonly string[] = [
  ...[HEADER.projectRoot, HEADER.home, HEADER.entrypoint, HEADER.duplicate, HEADER.idempotencyKey, HEADER.hook],
  ...[HEADER.guarded, HEADER.forwarders, "traceparent", "tracestate"],
];
const PASSED_BACK = /^(hookyard-.*|content-type|retry-after)$/;

export function refOf({ source, session, traceId, headers }: LinkEvent): EventRef {
  const { agent, row } = source;
  return { agent, event: row.name, sessionId: session.sessionId, traceId, ...readTraceContext(headers) };
}

export class Requests {
  constructor(
    private readonly transport: Transport,
    private readonly keyHeaders: Record<string, string>,
  ) {}

  runHook(call: HookCall, event: LinkEvent): Promise<HandlerResult> {
    return this.#askFor(LINK_PATH.run, HookResultSchema as z.ZodType<HandlerResult>, call, event);
  }

  hookHeaders(call: HookCall, event: LinkEvent, approvedDigest?: string): Promise<HookHeaders> {
    return this.#askFor(LINK_PATH.headers, HookHeadersSchema, call, event, approvedDigest);
  }

  async storeMessage(
    message: StoredMessage,
    event: Pick<Arrival, "headers" | "answerByMs">,
  ): Promise<string | undefined> {
    const idempotencyKey = event.headers.get(HEADER.idempotencyKey) ?? undefined;
    const received = await this.#post(
      LINK_PATH.messages,
      joinHead({ message, idempotencyKey }),
      until(event.answerByMs),
    );
    try {
      return readAnswer(MessageReceiptSchema, received).id;
    } catch (error) {
      throw new GatewayError("unavailable", messageOf(error));
    }
  }

  async relay(event: Arrival, body: Uint8Array, signal?: AbortSignal): Promise<RelayedAnswer> {
    const { source, deadlineAtMs, answerByMs } = event;
    const sent = SENT_ON.flatMap((name) => {
      const value = event.headers.get(name);
      return value === null ? [] : [[name, value]];
    });
    // The gateway takes its own margin off this, which leaves time for the way back.
    const headers = { ...Object.fromEntries(sent), [HEADER.timeoutMs]: `${Math.max(1, deadlineAtMs - Date.now())}` };
    const limit = signal ? AbortSignal.any([signal, until(answerByMs)]) : until(answerByMs);
    const received = await this.#post(`/v1/events/${source.agent}/${source.name}`, body, limit, headers);

    if (!isGateways(received)) {
      const message = `Something on the way to the gateway answered with HTTP ${received.status}.`;
      throw new GatewayError("unavailable", message);
    }
    const passed = Object.entries(received.headers).filter(([name]) => PASSED_BACK.test(name));
    return { ...received, headers: Object.fromEntries(passed.map(([name, value]) => [name, `${value}`])) };
  }

  async #askFor<Answer>(
    path: string,
    schema: z.ZodType<Answer>,
    call: HookCall,
    event: LinkEvent,
    approvedDigest?: string,
  ): Promise<Answer | Failure> {
    const { hook, facts, payload, signal } = call;
    const asked: HookRequest = {
      ...refOf(event),
      hookId: hook.id,
      facts,
      links: event.links,
      timeoutMs: call.remainingMs(),
      approvedDigest,
    };
    try {
      const body = joinHead(asked, payload.bytes);
      return readAnswer(schema, await this.#post(`${path}/${event.source.row.dialect}/${asked.event}`, body, signal));
    } catch (error) {
      const refused = error instanceof Refusal;
      return refused
        ? failed("not_started", `The gateway refused. ${error.message}`)
        : failed("unreachable", messageOf(error));
    }
  }

  #post(path: string, bytes: Uint8Array, signal: AbortSignal, headers?: Record<string, string>): Promise<Received> {
    const packed = pack(bytes);
    this.transport.keepOpen();
    return this.transport.send(path, {
      ...packed,
      headers: { ...headers, ...this.keyHeaders, ...packed.headers },
      signal,
    });
  }
}

function until(atMs: number): AbortSignal {
  return AbortSignal.timeout(Math.max(0, Math.ceil(atMs - Date.now())));
}

/** A captive portal's page or a firewall's refusal must not reach the agent, which would take it as leave to go ahead. */
function isGateways({ status, headers, body }: Received): boolean {
  if (headers[HEADER.traceId] !== undefined) return true;
  const json = tryParseJson(body.toString());
  return status === 200 ? body.length === 0 || json !== undefined : ErrorBodySchema.safeParse(json).success;
}
