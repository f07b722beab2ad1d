import type { Hook } from "../../protocol/hook.ts";
import { newId } from "../../protocol/ids.ts";
import { type Env, isOverloaded } from "../objects/env.ts";
import { type Addressee, outboxAt, type Receipt, type Submission, shardOf } from "../objects/outbox.ts";

/** Submissions of one isolate that will reach an outbox in one call. */
interface Batch {
  submissions: Submission[];
  bytes: number;
  openedAtMs: number;
  isOpen: boolean;
  receipts: Promise<Receipt[]>;
}

type Background = Pick<ExecutionContext, "waitUntil">;

const BATCH_BYTES = 1_000_000;
/** A batch leaves at once, unless another is still being stored. A longer wait than this would leave the outbox idle. */
const BUSY_WAIT_MS = 1;
/** A batch that is this old has lost the request that opened it. */
const ABANDONED_MS = 1000;
const STORE_TIMEOUT_MS = 15_000;
const RETRY_WAITS_MS = [0, 200, 1000];
/** Roughly what a delivery adds to a call, which may carry 32 MiB. */
const ADDRESSEE_BYTES = 200;

/** By outbox, until it is stored. */
const newest = new Map<string, Batch>();

export function addresseeOf({ id, name, handler, event }: Hook, sealed?: string): Addressee {
  return { id, name, type: handler.type, event, sealed };
}

export function newDeliveryId(shard: number): string {
  return `${newId("dlv")}${shard}`;
}

/**
 * Resolves once the event is on disk. Events that arrive together share one call to their outbox,
 * since a call costs more than storing an event does.
 */
export function submit(submission: Submission, tenantId: string, env: Env, ctx: Background): Promise<Receipt> {
  const shard = shardOf(env, submission.envelope);
  const key = `${tenantId}/${shard}`;
  const bytes = bytesOf(submission);

  let batch = newest.get(key);
  if (!batch?.isOpen || batch.bytes + bytes > BATCH_BYTES || Date.now() - batch.openedAtMs > ABANDONED_MS) {
    batch = openBatch(key, (submissions) => store(submissions, env, tenantId, shard), ctx);
  }
  batch.bytes += bytes;
  return receiptOf(batch.receipts, batch.submissions.push(submission) - 1);
}

function openBatch(key: string, send: (submissions: Submission[]) => Promise<Receipt[]>, ctx: Background): Batch {
  const receipts = scheduler.wait(newest.has(key) ? BUSY_WAIT_MS : 0).then(() => {
    batch.isOpen = false;
    return send(batch.submissions);
  });
  const batch: Batch = { submissions: [], bytes: 0, openedAtMs: Date.now(), isOpen: true, receipts };
  newest.set(key, batch);

  // Other requests depend on this one now, even if its own caller leaves. Each of them hears of a failure.
  const forget = (): unknown => newest.get(key) === batch && newest.delete(key);
  ctx.waitUntil(receipts.then(forget, forget));
  return batch;
}

function bytesOf({ body, deliveries }: Submission): number {
  return deliveries.reduce((total, { hook }) => total + ADDRESSEE_BYTES + (hook.sealed?.length ?? 0), body.length);
}

/** A deploy restarts the outbox under a call, which may or may not have stored its events. */
async function store(submissions: Submission[], env: Env, tenantId: string, shard: number): Promise<Receipt[]> {
  let sent = submissions;
  for (const waitMs of RETRY_WAITS_MS) {
    try {
      return await outboxAt(env, tenantId, shard).accept(sent);
    } catch (error) {
      if (isOverloaded(error)) throw error;
      sent = submissions.map((submission) => ({ ...submission, isRepeat: true }));
      await scheduler.wait(waitMs);
    }
  }
  return outboxAt(env, tenantId, shard).accept(sent);
}

/** The timer also tells the runtime that this request, which waits on another's call, has not hung. */
function receiptOf(receipts: Promise<Receipt[]>, index: number): Promise<Receipt> {
  let timer: ReturnType<typeof setTimeout>;
  return new Promise<Receipt>((resolve, reject) => {
    timer = setTimeout(() => reject(new Error("The outbox did not answer.")), STORE_TIMEOUT_MS);
    receipts.then((all) => resolve(all[index] as Receipt), reject);
  }).finally(() => clearTimeout(timer));
}
