import { hasCode } from "./files.ts";

/** Whether there is a process with this id, even one of another user. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}
