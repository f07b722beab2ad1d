import { GatewayError } from "../protocol/errors.ts";
import { byDeadline, TIMED_OUT } from "../util/deadline.ts";
import { logFailure } from "../util/log.ts";

export interface CallLimits {
  /** The call fails at this time, even if the object never answers. It may still take effect afterwards. */
  deadlineAtMs: number;
  /** For a call that must not run twice: a failed try may have taken effect. */
  retries?: false;
}

/** How the runtime marks the error of a call to an object. */
interface ObjectError {
  overloaded?: boolean;
  retryable?: boolean;
  durableObjectReset?: boolean;
  /** It was thrown on the object's side. */
  remote?: boolean;
}

/** The waits double, and come to between 1.5 and 3 seconds in all. */
const FIRST_WAIT_MS = 25;
const MAX_RETRIES = 6;

/**
 * Calls a Durable Object, and tries again with backoff if the object was restarted or could not be reached.
 * `call` must get its stub anew each time, because a stub that has thrown may stay broken.
 */
export async function callObject<T>(call: (isRepeat: boolean) => Promise<T>, limits: CallLimits): Promise<T> {
  const startMs = Date.now();
  const result = await byDeadline(withRetries(call, limits), limits.deadlineAtMs);
  if (result !== TIMED_OUT) return result;

  const error = new GatewayError("unavailable", "Hookyard's storage did not answer in time.", { retryAfterSeconds: 1 });
  logFailure("object.timeout", { waitedMs: Date.now() - startMs }, error);
  throw error;
}

async function withRetries<T>(call: (isRepeat: boolean) => Promise<T>, limits: CallLimits): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await call(retries > 0);
    } catch (error) {
      const waitMs = FIRST_WAIT_MS * 2 ** retries * (1 + Math.random());
      const mayRetry = limits.retries !== false && retries < MAX_RETRIES && Date.now() + waitMs < limits.deadlineAtMs;
      if (!mayRetry || !isTransient(error as ObjectError)) throw error;
      await scheduler.wait(waitMs);
    }
  }
}

/** More calls would make an overload worse, and what the object's own code threw it would throw again. */
function isTransient({ overloaded, retryable, durableObjectReset, remote }: ObjectError): boolean {
  return !overloaded && Boolean(retryable || durableObjectReset || !remote);
}
