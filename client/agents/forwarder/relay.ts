import { homedir } from "node:os";
import { buffer } from "node:stream/consumers";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { readConnection } from "../../base/connections.ts";
import { ensureDevice } from "../../base/device-control/start.ts";
import { asHeader, callDevice, ROUTES } from "../../base/front-door.ts";
import { gitRootOf } from "../../base/git-root.ts";
import * as claudeCode from "../claude-code/announce.ts";
import { applyPlan } from "../claude-code/refresh.ts";
import { sweepRecords, writeRecord } from "../sessions/records.ts";

/**
 * Does for a forwarding script what curl cannot: it announces a session, and starts the device. Returns the device's
 * answer to the event on standard input, and throws if there is none.
 */
export async function relay(words: string[], env: Record<string, string>, programs: string): Promise<string> {
  const [connectionId = "", agent, event, seconds, root, clientPid, announces, origin = ""] = words;
  const body = await buffer(process.stdin);
  const known = readConnection(connectionId);
  if (!known) throw new Error('This machine is not connected. Run "hookyard install".');

  // Before the event leaves, so that the device already knows the session.
  if (announces) await announce(body, { agent, root, clientPid: Number(clientPid), env });
  const { connection } = await ensureDevice(known, programs);
  if (connection.token !== known.token) applyPlan(connection);

  const timeoutMs = Number(seconds) * 1000;
  const headers = {
    ...(agent === "claude-code" && claudeCode.factHeaders()),
    [HEADER.timeoutMs]: String(timeoutMs),
    [HEADER.projectRoot]: asHeader(root),
    [HEADER.home]: asHeader(homedir()),
    [HEADER.forwarders]: origin,
  };
  const request = { method: "POST", headers, body, signal: AbortSignal.timeout(timeoutMs) } as const;
  const answer = await callDevice(connection, `${ROUTES.events}${agent}/${event}`, request);
  if (answer.status !== 200) throw new Error(`The device answered ${answer.status}: ${answer.body}`);
  return answer.body;
}

interface Caller {
  agent: string | undefined;
  /** Empty if the agent names no project. */
  root: string | undefined;
  clientPid: number;
  env: Record<string, string>;
}

async function announce(body: Buffer, { agent, root, clientPid, env }: Caller): Promise<void> {
  const payload = JSON.parse(body.toString());
  sweepRecords();
  if (agent === "claude-code") return void (await claudeCode.announce(payload, env));

  const projectRoot = root || gitRootOf(payload.cwd) || payload.cwd;
  // Copilot's subagents send their events under an id of their own.
  writeRecord(payload.agent_id ?? payload.session_id, {
    clientPid,
    projectRoot,
    directories: [projectRoot, payload.cwd],
    announcesMoves: false,
    env,
    settingsFiles: [],
  });
}
