import type { Judgement } from "../../shared/core/pipeline/event.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { EventRequest } from "./event.ts";

/** Time for a connection that was closed to refuse the bytes that it was sent. */
const RECEIPT_WAIT_MS = 50;

export function toResponse(judgement: Judgement, event: EventRequest, isTraced: boolean): Response {
  const { error, body, onUndelivered } = judgement;
  const headers = { ...judgement.headers };
  if (isTraced) headers[HEADER.traceId] = event.traceId;
  if (error) return error.toResponse(headers);

  if (body !== "") headers["content-type"] = "application/json";
  return new Response(onUndelivered ? watchedBody(body, event, onUndelivered) : body || null, { headers });
}

/**
 * A body that reports if the agent has gone. workerd notices a connection that was closed cleanly only by writing to
 * it, so the text goes in parts: the first draws a reset, the second fails, and the last is then not taken.
 */
function watchedBody(body: string, { request, ctx }: EventRequest, onUndelivered: () => Promise<void>): ReadableStream {
  const { readable, writable } = new IdentityTransformStream();
  const send = async (): Promise<void> => {
    const writer = writable.getWriter();
    const bytes = Buffer.from(body);
    for (const part of [bytes.subarray(0, 1), bytes.subarray(1, -1)]) {
      await writer.write(part);
      await scheduler.wait(RECEIPT_WAIT_MS);
    }
    request.signal.throwIfAborted();
    await writer.write(bytes.subarray(-1));
    await writer.close();
  };
  ctx.waitUntil(send().catch(onUndelivered));
  return readable;
}
