import { GatewayError } from "../../protocol/errors.ts";
import { logFailure } from "../../util/log.ts";
import { type Background, type Batch, Batcher } from "../batcher.ts";
import { callObject } from "../call-object.ts";
import { type OutboxRef, outboxAt, outboxKey, type Receipt, type Submission } from "../objects/outbox.ts";
import { noteUnconfirmed, reportOverdueGaps } from "./gaps.ts";

interface Waiting {
  outbox: OutboxRef;
  submission: Submission;
  settle(receipt: Receipt | GatewayError): void;
}

export const STORE_TIMEOUT_MS = 15_000;
/** A batch leaves at once, unless another is still being stored. A longer wait than this would leave the outbox idle. */
const BUSY_WAIT_MS = 1;
/** Roughly what a delivery adds to a call, which may carry 32 MiB. */
const DELIVERY_BYTES = 200;

/** By outbox, the newest batch that is being stored. */
const storing = new Map<string, Waiting[]>();
/** Outboxes whose last call failed, as on a full disk. They get one try a batch, so that verdicts do not wait. */
const failing = new Set<string>();

const batcher = new Batcher<Waiting>({
  waitMs: (key) => (storing.has(key) ? BUSY_WAIT_MS : 0),
  fullBytes: 1_000_000,
  send,
});

/**
 * Resolves once the event is on disk, or to the reason why it may not be. Events that arrive together share one call
 * to their outbox, since a call costs more than storing an event does.
 */
export function submit(submission: Submission, outbox: OutboxRef, ctx: Background): Promise<Receipt | GatewayError> {
  return new Promise((settle) =>
    batcher.add(outboxKey(outbox), { outbox, submission, settle }, sizeOf(submission), ctx),
  );
}

function sizeOf({ body, deliveries }: Submission): number {
  return deliveries.reduce((total, { hook }) => total + DELIVERY_BYTES + (hook.sealed?.length ?? 0), body.length);
}

async function send({ key, items }: Batch<Waiting>, ctx: Background): Promise<void> {
  const { outbox } = items[0] as Waiting;
  const { env, tenantId, shard } = outbox;
  const submissions = items.map(({ submission }) => submission);
  const accept = (isRepeat: boolean): Promise<Receipt[]> =>
    outboxAt(env, tenantId, shard).accept(isRepeat ? submissions.map((each) => ({ ...each, isRepeat })) : submissions);

  storing.set(key, items);
  try {
    const deadlineAtMs = Date.now() + STORE_TIMEOUT_MS;
    const receipts = await callObject(accept, failing.has(key) ? { deadlineAtMs, retries: false } : { deadlineAtMs });
    for (const [index, { settle }] of items.entries()) settle(receipts[index] as Receipt);
    failing.delete(key);
    reportOverdueGaps(outbox, ctx);
  } catch (error) {
    failing.add(key);
    logFailure("delivery.not_stored", { tenantId, shard, events: items.length }, error);
    const message = "The event could not be stored for its feeds. Try again; the operator's log has the cause.";
    for (const { settle } of items) settle(new GatewayError("internal", message));
    for (const submission of submissions) if (!submission.isAlert) noteUnconfirmed(submission, outbox, ctx);
  } finally {
    if (storing.get(key) === items) storing.delete(key);
  }
}
