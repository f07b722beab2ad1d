import {
  EVENT_SLOTS,
  type ModelSlotsApi,
  SLOT_LEASE_MS,
  SLOT_RENEWAL_MS,
  type SlotClaim,
} from "../../../protocol/model-slots.ts";
import type { Clock } from "../../../util/clock.ts";
import { Limiter } from "../../../util/limiter.ts";
import type { HookCall } from "../../engine/call.ts";
import type { HandlerContext } from "../handler.ts";
import { HandlerError } from "../handler-error.ts";

/** An event's own limit needs no lease, since all its hooks run in one invocation. */
const events = new WeakMap<HandlerContext, { limiter: Limiter; timeoutMs: number }>();

/**
 * Runs `work` once the event and the session both have room for it. Waiting spends none of the hook's timeout.
 * The signal that `work` gets also aborts if the slot is lost, so that the limit holds even then.
 */
export async function withSlot<Result>(
  call: HookCall,
  context: HandlerContext,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const event = events.get(context) ?? { limiter: new Limiter(EVENT_SLOTS), timeoutMs: 0 };
  event.timeoutMs = Math.max(event.timeoutMs, call.hook.timeoutMs);
  events.set(context, event);

  const leaveEvent = await call.offClock(event.limiter.acquire());
  const lease = new SlotLease(context, { overdueAfterMs: event.timeoutMs, isShadow: call.hook.mode === "shadow" });
  try {
    await call.offClock(lease.take(call.signal));
    return await work(lease.signal);
  } catch (error) {
    throw lease.signal.aborted ? lease.signal.reason : error;
  } finally {
    context.waitUntil(lease.release());
    leaveEvent();
  }
}

/** A hook's hold on one of its session's slots. It lapses unless it is renewed, so a judge that dies frees it. */
class SlotLease {
  readonly #id = crypto.randomUUID();
  readonly #ended = new AbortController();
  /** Aborts when the lease is lost or the call aborts. */
  readonly signal = this.#ended.signal;

  readonly #clock: Clock;
  readonly #slots: ModelSlotsApi;
  #slot: number | undefined;
  #released = false;
  #cancelRenewal: (() => void) | undefined;
  #cancelExpiry: (() => void) | undefined;

  constructor(
    { clock, modelSlots }: HandlerContext,
    private readonly terms: Pick<SlotClaim, "overdueAfterMs" | "isShadow">,
  ) {
    this.#clock = clock;
    this.#slots = modelSlots();
  }

  async take(callSignal: AbortSignal): Promise<void> {
    callSignal.throwIfAborted();
    callSignal.addEventListener("abort", () => this.#ended.abort());
    const ended = new Promise<void>((resolve) => this.signal.addEventListener("abort", () => resolve()));

    const arrivedAtMs = this.#clock.now();
    for (let waitedMs = 0; this.#slot === undefined; waitedMs = this.#clock.now() - arrivedAtMs) {
      await Promise.race([this.#ask(waitedMs), ended]);
      this.signal.throwIfAborted();
    }
  }

  /** If this call is lost, the lease lapses by itself. */
  async release(): Promise<void> {
    this.#released = true;
    this.#cancelRenewal?.();
    this.#cancelExpiry?.();
    await this.#slots.releaseSlot(this.#claim()).catch(() => {});
  }

  async #ask(waitedMs = 0): Promise<void> {
    // Counted from the sending, the lease ends here no later than it does in the session.
    const expiresAtMs = this.#clock.now() + SLOT_LEASE_MS;
    await this.#slots.claimSlot(this.#claim(waitedMs)).then(
      (slot) => this.#accept(slot, expiresAtMs - this.#clock.now()),
      () => this.#lose(),
    );
  }

  #accept(slot: number | undefined, leftMs: number): void {
    if (this.#released) return;
    if (slot === undefined || leftMs <= 0) {
      if (this.#slot !== undefined) this.#lose();
      return;
    }

    this.#slot = slot;
    this.#cancelExpiry?.();
    this.#cancelExpiry = this.#clock.after(leftMs, () => this.#lose());
    this.#cancelRenewal = this.#clock.after(SLOT_RENEWAL_MS, () => this.#ask());
  }

  #lose(): void {
    const message = "The hook has no slot to run in, since its session's state could not be reached. Try again.";
    this.#ended.abort(new HandlerError("internal", message));
  }

  #claim(waitedMs = 0): SlotClaim {
    return { id: this.#id, waitedMs, slot: this.#slot, ...this.terms };
  }
}
