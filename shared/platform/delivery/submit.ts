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
/** A batch leaves at once, unless another is still being stored. A longer wait would leave the outbox idle. */
const BUSY_WAIT_MS = 1;
/** Roughly what a delivery adds to a call, which may carry 32 MiB. */
const DELIVERY_BYTES = 200;
const FIND_TIMEOUT_MS = 1000;
const NOT_STORED = "The event could not be stored for its feeds. Try again; the operator's log has the cause.";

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
  const submissions = items.map(({ submission }) => submission);

  storing.set(key, items);
  try {
    const receipts = await store(submissions, outbox, ctx);
    for (const [index, { settle }] of items.entries()) settle(receipts[index] as Receipt);
    failing.delete(key);
    reportOverdueGaps(outbox, ctx);
  } catch (error) {
    failing.add(key);
    logFailure("delivery.not_stored", { tenantId: outbox.tenantId, shard: outbox.shard, events: items.length }, error);
    const found = error instanceof GatewayError ? [] : await findStored(submissions, outbox);
    for (const [index, { submission, settle }] of items.entries()) {
      settle(found[index] ? { kind: "stored" } : new GatewayError("internal", NOT_STORED));
      if (!found[index] && !submission.isAlert) noteUnconfirmed(submission, outbox, ctx);
    }
  } finally {
    if (storing.get(key) === items) storing.delete(key);
  }
}

function store(submissions: Submission[], outbox: OutboxRef, ctx: Background): Promise<Receipt[]> {
  const { env, tenantId, shard } = outbox;
  const accept = (isRepeat: boolean): Promise<Receipt[]> => {
    const sent = isRepeat ? submissions.map((submission) => ({ ...submission, isRepeat })) : submissions;
    const receipts = outboxAt(env, tenantId, shard).accept(sent);
    // A call that is given up on should still arrive, and would be cancelled with its request.
    ctx.waitUntil(receipts.catch(() => undefined));
    return receipts;
  };
  const deadlineAtMs = Date.now() + STORE_TIMEOUT_MS;
  return callObject(accept, failing.has(outboxKey(outbox)) ? { deadlineAtMs, retries: false } : { deadlineAtMs });
}

/** A call also fails if the write after its own does. This only reads, so it can be answered on a full disk. */
function findStored(submissions: Submission[], { env, tenantId, shard }: OutboxRef): Promise<boolean[]> {
  const ids = submissions.map(({ deliveries }) => deliveries[0]?.id ?? "");
  const limits = { deadlineAtMs: Date.now() + FIND_TIMEOUT_MS, retries: false } as const;
  return callObject(() => outboxAt(env, tenantId, shard).hasDeliveries(ids), limits).catch(() => []);
}
