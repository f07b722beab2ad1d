import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { call } from "./tenant.ts";

/** The first handler that a home's user settings have for an event. */
export function forwarderIn(home: string, event: string) {
  return JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8")).hooks[event][0].hooks[0];
}

/** Runs a forwarder as the client would, and returns its answer. Rejects if it fails. */
export async function fire(home: string, event: string, fields: object = {}, env: object = { PATH: process.env.PATH }) {
  const { type, url, headers, command } = forwarderIn(home, event);
  const payload = JSON.stringify({ session_id: "s", cwd: home, ...fields, hook_event_name: event });
  if (type === "http") {
    const { status, text } = await call(url, "POST", payload, { headers });
    if (status !== 200) throw new Error(`The forwarder got ${status}: ${text}`);
    return text;
  }

  const run = promisify(execFile)("/bin/sh", ["-c", command], {
    cwd: home,
    env: { HOME: home, CLAUDE_PID: `${process.pid}`, ...env },
  });
  run.child.stdin?.end(payload);
  return (await run).stdout;
}
