import { BATCH_MS, type Deliverer } from "../../../shared/platform/objects/outbox.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../../shared/protocol/limits.ts";

/** Longer than any attempt. */
const CALL_TIMEOUT_MS = BACKGROUND_TIMEOUT_MS + 2 * BATCH_MS;

/** A lane's use of one deliverer. After its end the deliverer gets no new batch, and finishes those that it has. */
export class DelivererLease implements Deliverer {
  readonly batches = new Set<Promise<void>>();
  readonly ended: Promise<void>;
  endsAtMs: number;
  #onEnd = (): void => {};

  constructor(
    private readonly deliverer: Deliverer,
    durationMs: number,
  ) {
    this.endsAtMs = Date.now() + durationMs;
    const timer = setTimeout(() => this.end(), durationMs);
    this.ended = new Promise<void>((resolve) => {
      this.#onEnd = resolve;
    }).finally(() => clearTimeout(timer));
  }

  end(): void {
    this.endsAtMs = 0;
    this.#onEnd();
  }

  readonly reserveMemory: Deliverer["reserveMemory"] = (delivery) =>
    withTimeout(this.deliverer.reserveMemory(delivery));

  readonly attemptBatch: Deliverer["attemptBatch"] = (deliveries, sealedHook) =>
    withTimeout(this.deliverer.attemptBatch(deliveries, sealedHook));

  readonly awaitSlowAttempt: Deliverer["awaitSlowAttempt"] = (id) => withTimeout(this.deliverer.awaitSlowAttempt(id));
}

/** A deliverer that dies usually breaks its calls. This covers one that does not. */
function withTimeout<T>(call: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The deliverer did not answer in time.")), CALL_TIMEOUT_MS);
    call.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
