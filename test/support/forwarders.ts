import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

export const GEMINI_HOOKS = ".gemini/extensions/hookyard/hooks/hooks.json";

/** The first handler that a home's user settings have for an event. */
export function forwarderIn(home: string, event: string) {
  return JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8")).hooks[event][0].hooks[0];
}

/** A home, which may be on a small disk. */
type Home = string | { dir: string; outside: string; under: string[] };

const placeOf = (home: Home) => (typeof home === "string" ? { dir: home, outside: home, under: [] } : home);

/** Runs a forwarder as the client would, and returns its answer. Rejects if it fails. */
export async function fire(home: Home, event: string, fields: object = {}, env: object = { PATH: process.env.PATH }) {
  const { dir, outside } = placeOf(home);
  const { type, url, headers, command } = forwarderIn(outside, event);
  const payload = JSON.stringify({ session_id: "s", cwd: dir, ...fields, hook_event_name: event });
  if (type === "http") return post(url, headers, payload);

  return (await runIn(home, ["/bin/sh", "-c", command], payload, { CLAUDE_PID: `${process.pid}`, ...env })).stdout;
}

/** The same for Gemini CLI, which takes standard error for the answer when there is no other. */
export async function fireGemini(home: Home, event: string, fields: object, env: object = { PATH: process.env.PATH }) {
  const { dir, outside } = placeOf(home);
  const { command } = JSON.parse(readFileSync(join(outside, GEMINI_HOOKS), "utf8")).hooks[event][0].hooks[0];
  const payload = JSON.stringify({ session_id: "s", cwd: dir, ...fields, hook_event_name: event });
  const { stdout, stderr } = await runIn(home, ["/bin/bash", "-c", command], payload, { SHLVL: "1", ...env });
  return stdout || stderr;
}

/** Not `fetch`: on Node 20, a process's first one never ends if the server dies just as it connects. */
async function post(url: string, headers: object, payload: string) {
  const options = { method: "POST", agent: false, headers: { "content-type": "application/json", ...headers } };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on("error", reject).end(payload);
  });
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`The forwarder got ${response.statusCode}: ${answer}`);
  return answer;
}

function runIn(home: Home, words: string[], payload: string, env: object) {
  const { dir, under } = placeOf(home);
  const [file, ...args] = [...under, ...words];
  const run = promisify(execFile)(file, args, { cwd: dir, env: { HOME: dir, ...env } });
  run.child.stdin?.on("error", () => {}).end(payload);
  return run;
}
