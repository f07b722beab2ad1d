/** What a test file has started, and how to stop each. Files share processes, so nothing ends with its file unasked. */
export const leftovers = new Set<() => unknown>();

export function stopLeftovers() {
  const stops = [...leftovers];
  leftovers.clear();
  return Promise.all(stops.map((stop) => stop()));
}

process.once("exit", stopLeftovers);
