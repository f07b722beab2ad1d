import { useState } from "preact/hooks";
import type { Versioned } from "./api.ts";

interface Preview<T> {
  preview?: Versioned<T>;
  /** Give it to the form as `onConflict`, so that what is applied is always what was shown. */
  refresh(): Promise<undefined>;
  clear(): void;
}

/** What a dry run says that a change would do. */
export function usePreview<T>(dryRun: () => Promise<Versioned<T>>): Preview<T> {
  const [preview, setPreview] = useState<Versioned<T>>();
  return { preview, refresh: async () => void setPreview(await dryRun()), clear: () => setPreview(undefined) };
}
