import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Sends the temporary files of this process and its children to one folder. Returns the function that removes it. */
export function useScratchRoot() {
  const root = scratchDir();
  process.env.TMPDIR = root;
  return () => rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}

/** Those that this process has made. */
export const scratchDirs: string[] = [];

/** A new folder that holds these files, and goes when the run ends. Objects are written as JSON. */
export function scratchDir(files: Record<string, string | Uint8Array | object> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "hookyard-")));
  scratchDirs.push(dir);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(dir, name), isRaw ? content : JSON.stringify(content, null, 2));
  }
  return dir;
}
