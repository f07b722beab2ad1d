import type { Judgement } from "../../shared/core/pipeline/event.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { byDeadline } from "../../shared/util/deadline.ts";
import type { EventRequest } from "./event.ts";

/** Time for a connection that was closed to refuse the bytes that it was sent. */
const RESET_WAIT_MS = 50;
/** A write to a response that nobody reads any longer may never end. */
const SEND_TIMEOUT_MS = 5000;

export function toResponse(judgement: Judgement, event: EventRequest, isTraced: boolean): Response {
  const { error, body, onUndelivered } = judgement;
  const headers = { ...judgement.headers };
  if (isTraced) headers[HEADER.traceId] = judgement.traceId ?? event.traceId;
  if (error) return error.toResponse(headers);

  if (body !== "") headers["content-type"] = "application/json";
  return new Response(onUndelivered ? watchedBody(body, event, onUndelivered) : body || null, { headers });
}

/**
 * A body that reports if the agent has gone. workerd notices a connection that was closed cleanly only by writing to
 * it, so the text goes in parts: the first draws a reset, the second fails, and the last is never sent.
 */
function watchedBody(body: string, { request, ctx }: EventRequest, onUndelivered: () => Promise<void>): ReadableStream {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const bytes = Buffer.from(body);

  const send = async (): Promise<boolean> => {
    for (const [index, part] of [bytes.subarray(0, 1), bytes.subarray(1, -1), bytes.subarray(-1)].entries()) {
      if (index > 0) await scheduler.wait(RESET_WAIT_MS);
      request.signal.throwIfAborted();
      await writer.write(part);
    }
    await writer.close();
    return true;
  };
  const report = async (): Promise<void> => {
    if (
      (await byDeadline(
        send().catch(() => false),
        Date.now() + SEND_TIMEOUT_MS,
      )) === true
    )
      return;
    writer.abort().catch(() => {});
    await onUndelivered();
  };
  ctx.waitUntil(report());
  return readable;
}
