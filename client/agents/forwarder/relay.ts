import { buffer } from "node:stream/consumers";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { readConnection } from "../../base/connections.ts";
import { ensureDevice } from "../../base/device-control/start.ts";
import { asHeader, callDevice, ROUTES } from "../../base/front-door.ts";
import { announce, type Payload } from "../claude-code/announce.ts";
import { applyPlan } from "../claude-code/refresh.ts";
import { sweepRecords, writeRecord } from "../session-records.ts";

type Env = Record<string, string>;

/** For the agents that have more to tell of a session than its place and its environment. */
const ANNOUNCERS: Partial<Record<string, (payload: Payload, env: Env) => Promise<unknown>>> = {
  "claude-code": announce,
};

/**
 * Does for a forwarding script what curl cannot: it announces a session, and starts the device. Returns the device's
 * answer to the event on standard input, and throws if there is none. The headers come as they would to curl.
 */
export async function relay(words: string[], env: Env, programs: string): Promise<string> {
  const [connectionId = "", job, agent = "", event, clientPid, ...options] = words;
  const given = Object.fromEntries(options.filter((word) => word !== "-H").map((line) => line.split(/: (.*)/s, 2)));
  const body = await buffer(process.stdin);
  const known = readConnection(connectionId);
  if (!known) throw new Error('This machine is not connected. Run "hookyard install".');

  // Before the event leaves, so that the device already knows the session.
  if (job === "announce") {
    const payload: Payload = JSON.parse(body.toString());
    const announcer = ANNOUNCERS[agent];
    if (announcer) await announcer(payload, env);
    else announcePlainly(payload, env, given[HEADER.projectRoot] || payload.cwd, Number(clientPid));
    sweepRecords();
  }

  const { connection } = await ensureDevice(known, programs);
  // Claude Code's forwarders name the port, which another program may have taken.
  if (connection.token !== known.token) applyPlan(connection);

  const headers = Object.fromEntries(Object.keys(given).map((name) => [name, asHeader(given[name])]));
  const signal = AbortSignal.timeout(Number(given[HEADER.timeoutMs]));
  const path = `${ROUTES.events}${agent}/${event}`;
  const answer = await callDevice(connection, path, { method: "POST", headers, body, signal });
  if (answer.status !== 200) throw new Error(`The device answered ${answer.status}: ${answer.body}`);
  return answer.body;
}

function announcePlainly({ session_id: id, cwd }: Payload, env: Env, projectRoot: string, clientPid: number): void {
  const directories = [projectRoot, cwd];
  writeRecord(id, { clientPid, projectRoot, directories, announcesMoves: false, env, settingsFiles: [] });
}
