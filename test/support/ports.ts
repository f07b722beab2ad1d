import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * A free port that nothing else in this run will get, even once it is closed: not while a gateway restarts on it, nor
 * while one still retries deliveries to it. It lies below the ranges of installed devices and of port 0.
 */
export async function reservePort() {
  for (;;) {
    const port = randomInt(11_000, 21_000);
    // This says whether it made the folder, which only one of the run's processes can do.
    const isNew = mkdirSync(join(tmpdir(), "ports", String(port)), { recursive: true }) !== undefined;
    if (isNew && (await isFree(port))) return port;
  }
}

async function isFree(port: number) {
  const probe = createServer().listen(port, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
  await once(probe.close(), "close");
  return true;
}
