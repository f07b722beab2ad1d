/** How soon to ask again when the gateway did not answer. */
export const RETRY_MS = 3000;

/** Waits, and goes on waiting while the tab is hidden. */
export async function rest(delayMs: number): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, delayMs));
  if (!document.hidden) return;
  await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}
