import { BODY_LIMIT } from "../../../protocol/body.ts";
import { HEADER } from "../../../protocol/headers.ts";
import { MAX_BODY_BYTES } from "../../../protocol/limits.ts";
import type { Limiter } from "../../../util/limiter.ts";
import type { HookCall } from "../../engine/call.ts";
import { HandlerError } from "../handler-error.ts";

/** Sends one of an SDK's requests. `send` gets what to change in it. */
export type RequestGuard = (
  init: Pick<RequestInit, "headers"> | undefined,
  send: (changes: { headers: Headers; redirect: "manual" }) => Promise<Response>,
) => Promise<Response>;

/**
 * Holds an SDK to the rules of an http hook: each request waits for a connection off the clock, is marked so that it
 * cannot loop back as an event, follows no redirect, and has a bounded reply.
 */
export function requestGuard(call: HookCall, connections: Limiter): RequestGuard {
  return async (init, send) => {
    const headers = new Headers(init?.headers);
    headers.set(HEADER.hook, call.hook.id);

    const release = await call.offClock(connections.acquire());
    return checked(await send({ headers, redirect: "manual" }).finally(release));
  };
}

async function checked(response: Response): Promise<Response> {
  const { status, headers, body } = response;
  if (status >= 300 && status < 400) {
    await body?.cancel();
    // Not where to: this message can reach the agent, and a redirect tends to repeat the URL.
    throw new HandlerError("http_status", `The server answered ${status}. Redirects are not followed.`, status);
  }

  const length = headers.has("content-encoding") ? null : headers.get("content-length");
  const isSmall = length !== null && Number(length) <= MAX_BODY_BYTES;
  return isSmall || !body ? response : new Response(bounded(body), response);
}

function bounded(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let size = 0;

  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) return controller.close();

      size += value.byteLength;
      if (size <= MAX_BODY_BYTES) return controller.enqueue(value);
      await reader.cancel();
      controller.error(new HandlerError("reply_too_large", `The reply is over ${BODY_LIMIT}.`));
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
