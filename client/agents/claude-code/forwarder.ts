import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { programsBeside } from "../../base/node-command.ts";
import { announce } from "./announce.ts";
import { forward } from "./forward.ts";
import { holdsForwarders } from "./forwarder-entries.ts";
import { localInstallations } from "./installations.ts";
import { readRecord, sessionFile } from "./session-records.ts";
import { waitForWake } from "./waiter.ts";

// The program behind the command forwarders. Every session waits for it, so it loads neither the CLI nor more of zod than zod/mini.

/** How an `asyncRewake` command tells the client to wake the model. */
const WAKE_EXIT_CODE = 2;

const [job, home, tenantId] = process.argv.slice(2);
const env = { ...process.env } as Record<string, string>;
// The client's environment need not be the one that `install` ran in.
process.env.HOOKYARD_HOME = home;

try {
  // `doctor` asks only whether the program starts. The first release's forwarders still ask for a watcher, once.
  if (job !== "check" && job !== "watch") await run();
} catch (error) {
  console.error(`Hookyard: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

async function run(): Promise<void> {
  const records = localInstallations().filter((each) => each.tenantId === tenantId);
  // The record of a file that is gone is no longer kept up: it may have an old key, and know nothing of a pause.
  const installation = (records.length > 1 && records.find(holdsForwarders)) || records[0];
  if (!installation) {
    // A running session still has its forwarders while it judges the change that `uninstall` made.
    if (job === "ConfigChange") return;
    throw new Error(`${home} has no record of these forwarders. Run "hookyard install claude-code" again.`);
  }

  const bytes = await buffer(process.stdin);
  const payload = JSON.parse(bytes.toString());
  const programs = programsBeside(fileURLToPath(import.meta.url));
  if (job !== "wait") return void process.stdout.write(await forward({ bytes, payload, env }, installation, programs));

  // A session that was open before `install` picks up the forwarders, but has had no SessionStart with them.
  if (!readRecord(sessionFile(payload.session_id))) await announce(payload, env);

  const text = await waitForWake({ sessionId: payload.session_id, clientPid: Number(env.CLAUDE_PID) }, installation);
  if (!text) return;
  process.stderr.write(text);
  process.exitCode = WAKE_EXIT_CODE;
}
