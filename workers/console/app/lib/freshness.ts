import { useEffect } from "preact/hooks";
import { Store } from "./store.ts";

/** Longer than any read waits on purpose. */
const LATE_MS = 5000;
const GIVE_UP_MS = 60_000;
const LATE = new Error("The gateway did not answer in time.");

/** What was last read, and what has gone wrong since. */
export interface Reading {
  readAt?: string;
  error?: Error;
}

/** The parts of the page that show old data. */
export const staleParts = new Store<Required<Reading>[]>([]);

/** Whether old data is on screen. For as long as it is, the page says so. */
export function useStaleness({ readAt, error }: Reading): boolean {
  useEffect(() => {
    if (!readAt || !error) return;
    const part = { readAt, error };
    staleParts.set([...staleParts.value, part]);
    return () => staleParts.set(staleParts.value.filter((other) => other !== part));
  }, [readAt, error]);
  return readAt !== undefined && error !== undefined;
}

/** A gateway that is frozen gives no error. So a read that is late is reported, and goes on in case it is only slow. */
export async function watched<T>(
  read: (signal: AbortSignal) => Promise<T>,
  signal: AbortSignal,
  onLate: (error: Error) => void,
): Promise<T> {
  const attempt = new AbortController();
  const abort = (): void => attempt.abort();
  const timers = [setTimeout(onLate, LATE_MS, LATE), setTimeout(abort, GIVE_UP_MS)];
  signal.addEventListener("abort", abort);
  try {
    return await read(attempt.signal);
  } finally {
    timers.forEach(clearTimeout);
    signal.removeEventListener("abort", abort);
  }
}
