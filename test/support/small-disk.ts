import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchDir } from "./scratch.ts";

/** A tmpfs in a private mount namespace, which only programs started `under` it can see. Linux only. */
export async function smallDisk(megabytes: number) {
  const dir = scratchDir();
  const script = `mount -t tmpfs -o size=${megabytes}m tmpfs "$0" && echo mounted && read -r _`;
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", script, dir]);
  const failed = once(holder, "exit").then(() => Promise.reject(new Error("No mount namespace can be made here.")));
  await Promise.race([once(holder.stdout, "data"), failed]);

  const outside = `/proc/${holder.pid}/root${dir}`;
  const filler = `${outside}/filler`;
  return {
    dir,
    /** The path by which the test itself reaches `dir`. */
    outside,
    under: ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"],
    /** Takes all the space that is left. */
    fill() {
      try {
        writeFileSync(filler, Buffer.alloc(megabytes * 2 ** 20), { flag: "a" });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
      }
    },
    /** Also takes all that is freed for this long, as a runaway program would. */
    async keepFull(ms: number) {
      for (const endMs = Date.now() + ms; Date.now() < endMs; await sleep(50)) this.fill();
    },
    makeRoom: () => rmSync(filler),
    remove: () => void holder.stdin.end(),
  };
}
