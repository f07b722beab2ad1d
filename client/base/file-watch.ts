import { type FSWatcher, mkdirSync, statSync, watch } from "node:fs";

const POLL_MS = 250;
/** Beside a working watch, polling only has to find a folder that was made anew. */
const BACKUP_POLL_MS = 30_000;

/** Changes when the file or directory is written, replaced, made or removed. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "missing";
  } catch {
    return "unreadable";
  }
}

/**
 * Calls back once the paths have changed and then held still, so that a file is not read halfway through a save.
 * It polls, since editors replace files, dotfile managers link them, and they may not exist yet.
 */
export function watchPaths(paths: readonly string[], changed: () => void, pollMs = POLL_MS): () => void {
  if (paths.length === 0) return () => {};
  const stampAll = (): string => paths.map(stampOf).join();
  let reported = stampAll();
  let previous = reported;

  const timer = setInterval(() => {
    const current = stampAll();
    const settled = current === previous && current !== reported;
    previous = current;
    if (!settled) return;
    reported = current;
    changed();
  }, pollMs).unref();
  return () => clearInterval(timer);
}

/** For a folder of our own, whose files are written whole. It may call back more than once for a change. */
export function watchFolder(folder: string, changed: () => void): () => void {
  let watcher: FSWatcher | undefined;
  let soon: NodeJS.Immediate | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    watcher = watch(folder, { persistent: false }, () => {
      clearImmediate(soon);
      soon = setImmediate(changed);
    }).on("error", () => {});
  } catch {
    // A read-only home, or no watches left. Polling still sees the change, as it does in a folder that was made anew.
  }

  const stopPolling = watchPaths([folder], changed, watcher ? BACKUP_POLL_MS : POLL_MS);
  return () => {
    watcher?.close();
    clearImmediate(soon);
    stopPolling();
  };
}
