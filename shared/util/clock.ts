/** The time, and timers. Code that is handed one runs alike in a Worker, in Node and in a test that sets the time. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Calls `task` after this many milliseconds. Returns the function that calls it off. */
  after(delayMs: number, task: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, task) {
    const timer = setTimeout(task, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Resolves after this many milliseconds, or sooner if the signal aborts. */
export function pause(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(delayMs, resolve);
    signal?.addEventListener("abort", () => resolve(cancel()), { once: true });
  });
}
