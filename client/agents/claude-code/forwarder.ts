import { buffer } from "node:stream/consumers";
import { homePath } from "../../base/profile.ts";
import { readRecord, sessionFile } from "../session-records.ts";
import { announce, payloadIn } from "./announce.ts";
import { forward } from "./forward.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { localInstallations } from "./installations.ts";
import { waitForWake } from "./waiter.ts";

/** How an `asyncRewake` command tells the client to wake the model. */
const WAKE_EXIT_CODE = 2;

/** What a command forwarder in Claude Code's settings does. Its job is the name of an event, or `wait`. */
export async function runJob(
  job: string,
  tenantId: string | undefined,
  env: Record<string, string>,
  programs: string,
): Promise<void> {
  const bytes = await buffer(process.stdin);
  const payload = payloadIn(bytes);
  if (!payload) return;

  const records = localInstallations().filter((each) => each.tenantId === tenantId);
  // The record of a file that is gone is no longer kept up: it may have an old key, and know nothing of a pause.
  const installation = (records.length > 1 && records.find(holdsForwarders)) || records[0];
  if (!installation) {
    // A running session still has its forwarders while it judges the change that `uninstall` made.
    if (job === "ConfigChange") return;
    throw new Error(`${homePath()} has no record of these forwarders. Run "hookyard install claude-code" again.`);
  }
  if (job !== "wait") return void process.stdout.write(await forward({ bytes, payload, env }, installation, programs));

  // A session that was open before `install` picks up the forwarders, but has had no SessionStart with them.
  if (!readRecord(sessionFile(payload.session_id))) await announce(payload, env);

  const text = await waitForWake({ sessionId: payload.session_id, clientPid: Number(env.CLAUDE_PID) }, installation);
  if (!text) return;
  process.stderr.write(text);
  process.exitCode = WAKE_EXIT_CODE;
}
