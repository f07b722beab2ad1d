import { type Courier, ROUND_MS } from "../../../shared/platform/objects/outbox.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../../shared/protocol/limits.ts";

/** Longer than any attempt. */
const SILENCE_MS = BACKGROUND_TIMEOUT_MS + 2 * ROUND_MS;

/** One courier's time on duty. It takes no new round after its end, and finishes those that it has. */
export class Shift implements Courier {
  readonly rounds = new Set<Promise<void>>();
  readonly ended: Promise<void>;
  endsAtMs: number;
  #onEnd = (): void => {};

  constructor(
    private readonly courier: Courier,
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

  readonly makeRoom: Courier["makeRoom"] = (parcel) => unlessSilent(this.courier.makeRoom(parcel));

  readonly carry: Courier["carry"] = (parcels, sealedHook) => unlessSilent(this.courier.carry(parcels, sealedHook));

  readonly reportOnStraggler: Courier["reportOnStraggler"] = (id) => unlessSilent(this.courier.reportOnStraggler(id));
}

/** A courier that dies usually breaks its calls. This covers one that does not. */
function unlessSilent<T>(call: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The courier went silent.")), SILENCE_MS);
    call.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
