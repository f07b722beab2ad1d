export const TIMED_OUT = Symbol("timed out");

/** What the work gives, or `TIMED_OUT` if the deadline comes first. The work itself goes on. */
export function byDeadline<T>(work: Promise<T>, deadlineAtMs: number): Promise<T | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(TIMED_OUT), Math.max(deadlineAtMs - Date.now(), 0));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
