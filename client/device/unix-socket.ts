import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, renameSync } from "node:fs";
import type { Server } from "node:net";
import { dirname, join } from "node:path";

/** The limit of macOS. Node would cut a longer path, and listen somewhere else. */
const MAX_PATH_BYTES = 103;

/**
 * Listens at a path that only this user can open, in the place of any earlier server. It binds under another name
 * first, so that the earlier one does not remove this socket when it closes.
 */
export async function listenOnSocket(server: Server, path: string): Promise<void> {
  if (process.platform === "win32") return;
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) {
    throw new Error(`${path} is too long for a socket. Set HOOKYARD_HOME to a shorter path.`);
  }

  const draft = join(dirname(path), randomBytes(4).toString("hex"));
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await once(server.listen(draft), "listening");
  chmodSync(draft, 0o600);
  renameSync(draft, path);
}
