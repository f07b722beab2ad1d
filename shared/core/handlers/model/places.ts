import { isOverloaded } from "../../../platform/objects/env.ts";
import { sessionOf } from "../../../platform/objects/session.ts";
import {
  EVENT_PLACES,
  PLACE_LEASE_MS,
  PLACE_RENEWAL_MS,
  type PlacesApi,
  type PlaceTicket,
} from "../../../protocol/places.ts";
import { Limiter } from "../../../util/limiter.ts";
import type { HookCall } from "../../engine/call.ts";
import type { HandlerContext } from "../handler.ts";
import { HandlerError } from "../sdk-requests.ts";

const MAX_ATTEMPTS = 8;
const RETRY_MS = 100;

/** An event's own limit needs no lease, since all its hooks run in one invocation. */
const events = new WeakMap<HandlerContext, { limiter: Limiter; timeoutMs: number }>();

/**
 * Runs `work` once the event and the session both have room for it. Waiting spends none of the hook's timeout.
 * The signal that `work` gets also aborts if the place is lost, so that the limit holds even then.
 */
export async function withPlace<Result>(
  call: HookCall,
  context: HandlerContext,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const event = events.get(context) ?? { limiter: new Limiter(EVENT_PLACES), timeoutMs: 0 };
  event.timeoutMs = Math.max(event.timeoutMs, call.hook.timeoutMs);
  events.set(context, event);

  const leaveEvent = await call.offClock(event.limiter.acquire());
  const lease = new Lease(context, { overdueAfterMs: event.timeoutMs, isShadow: call.hook.mode === "shadow" });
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

/** The Worker's side of one place in the Session object. */
class Lease {
  readonly #id = crypto.randomUUID();
  readonly #arrivedAtMs = Date.now();
  readonly #ended = new AbortController();
  /** Aborts when the lease is lost or the call aborts. */
  readonly signal = this.#ended.signal;

  /** One stub keeps the calls in order, so a release cannot overtake the claim that it withdraws. */
  #session: PlacesApi;
  #place: number | undefined;
  #released = false;
  #renewal: ReturnType<typeof setTimeout> | undefined;
  #expiry: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly context: HandlerContext,
    private readonly terms: Pick<PlaceTicket, "overdueAfterMs" | "isShadow">,
  ) {
    this.#session = sessionOf(context.env, context.session);
  }

  async take(callSignal: AbortSignal): Promise<void> {
    callSignal.throwIfAborted();
    callSignal.addEventListener("abort", () => this.#ended.abort());
    const ended = new Promise<void>((resolve) => this.signal.addEventListener("abort", () => resolve()));

    for (let waitedMs = 0; this.#place === undefined; waitedMs = Date.now() - this.#arrivedAtMs) {
      await Promise.race([this.#claim(waitedMs), ended]);
      this.signal.throwIfAborted();
    }
  }

  /** If this call is lost, the lease lapses by itself. */
  async release(): Promise<void> {
    this.#released = true;
    clearTimeout(this.#renewal);
    clearTimeout(this.#expiry);
    await this.#session.releasePlace(this.#ticket()).catch(() => {});
  }

  async #claim(waitedMs = 0): Promise<void> {
    for (let attempt = 1; !this.#released; attempt++) {
      const sentAtMs = Date.now();
      try {
        // Counted from the sending, the lease ends here no later than it does in the object.
        return this.#accept(await this.#session.claimPlace(this.#ticket(waitedMs)), sentAtMs + PLACE_LEASE_MS);
      } catch (error) {
        if (attempt === MAX_ATTEMPTS || isOverloaded(error)) return this.#lose();
        // The object was restarted, and a stub that has thrown stays broken.
        this.#session = sessionOf(this.context.env, this.context.session);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS * attempt));
      }
    }
  }

  #accept(place: number | undefined, expiresAtMs: number): void {
    if (this.#released) return;
    if (place === undefined || expiresAtMs <= Date.now()) {
      if (this.#place !== undefined) this.#lose();
      return;
    }

    this.#place = place;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#lose(), expiresAtMs - Date.now());
    this.#renewal = setTimeout(() => this.#claim(), PLACE_RENEWAL_MS);
  }

  #lose(): void {
    const message = "The hook has no place to run in, since its session's state could not be reached. Try again.";
    this.#ended.abort(new HandlerError("internal", message));
  }

  #ticket(waitedMs = 0): PlaceTicket {
    return { id: this.#id, waitedMs, place: this.#place, ...this.terms };
  }
}
