/** What a test file has started, and how to stop each. Files share processes, so nothing ends with its file unasked. */
export const leftovers = new Set<() => unknown>();
