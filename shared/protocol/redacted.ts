import type { Span } from "../util/text.ts";

/** Stands for a secret in the API and in traces. Sent back in an update, it keeps the stored value. */
export const REDACTED = "[redacted]";

export interface Mask extends Span {
  replacement?: string;
}

/** The masks are ordered by their starts. Those that overlap become one. */
export function masked(text: string, masks: readonly Mask[]): string {
  let result = "";
  let copied = 0;
  for (const { start, end, replacement = REDACTED } of masks) {
    if (start >= copied) result += text.slice(copied, start) + replacement;
    copied = Math.max(copied, end);
  }
  return result + text.slice(copied);
}
