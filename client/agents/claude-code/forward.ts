import { setTimeout as sleep } from "node:timers/promises";
import { Api, ApiError } from "../../base/api.ts";
import { ensureDevice } from "../../base/device-control/start.ts";
import { fetchPlan, PAUSED_NOTICE } from "../plan.ts";
import { sweepRecords } from "../session-records.ts";
import { ANNOUNCING_EVENTS, announce, factHeaders, type Payload } from "./announce.ts";
import { closedGates, eventPath, headersFor } from "./forwarder-entries.ts";
import { callsDevice, connectionRefOf, type Installation } from "./installations.ts";
import { applyPlan, targetOf } from "./refresh.ts";
import { conflictsOf } from "./settings-conflicts.ts";

/** The client loads a changed file after about a second, and its ConfigChange hooks come on top of that. */
const RELOAD_MS = 3000;

/** An event as the client handed it to a command forwarder. */
export interface Event {
  bytes: Buffer;
  payload: Payload;
  env: Record<string, string>;
}

/** Passes an event on, and returns what to print for the client. `programs` is the folder of this build. */
export async function forward(event: Event, installation: Installation, programs: string): Promise<string> {
  const { payload, env } = event;
  // Before the event leaves, so that the device already knows the session.
  const record = ANNOUNCING_EVENTS.includes(payload.hook_event_name) ? await announce(payload, env) : undefined;

  if (payload.hook_event_name !== "SessionStart") {
    return installation.paused ? "" : post(event, await withDevice(event, installation, programs));
  }
  sweepRecords();
  if (installation.paused) return withNotices("", [PAUSED_NOTICE]);

  const files = record?.settingsFiles ?? [];
  const conflicts = conflictsOf(installation, files);
  const notices = conflicts.map(({ what, fix }) => `Hookyard: ${what} ${fix}`);
  try {
    const current = callsDevice(installation)
      ? await withDevice(event, installation, programs)
      : await (await import("./move-over.ts")).moveOver(installation, programs, files);
    return withNotices(await post(event, current), notices);
  } catch (error) {
    return withNotices("", [troubleNotice(error, installation), ...notices]);
  }
}

/** Sees to it that the device runs, and returns the installation as it then stands. */
async function withDevice({ payload }: Event, installation: Installation, programs: string): Promise<Installation> {
  if (!callsDevice(installation)) return installation;

  const { connection } = await ensureDevice(connectionRefOf(installation), programs);
  const target = targetOf(connection);
  if (target.key !== installation.key) {
    if (!applyPlan(connection))
      throw new Error(`Another program holds ${installation.url}, and the settings cannot be rewritten.`);
    // Until the client has loaded them, it would send tool calls to whoever took the old port.
    if (payload.hook_event_name !== "ConfigChange") await sleep(RELOAD_MS);
  }

  // A device that only relays asks for the plan while sessions run, so it may not have for a long time.
  if (payload.hook_event_name === "SessionStart" && connection.deviceKey === undefined) {
    const plan = await fetchPlan({ url: connection.url, key: connection.ingestKey }, "claude-code");
    applyPlan(connection, plan);
    return { ...installation, ...target, plan };
  }
  return { ...installation, ...target };
}

async function post({ bytes, payload }: Event, installation: Installation): Promise<string> {
  const forwarded = installation.plan.events.find(({ event }) => event === payload.hook_event_name);
  if (!forwarded) return "";

  const headers = { ...headersFor(forwarded, installation), ...factHeaders() };
  const options = { body: bytes, headers, timeoutMs: forwarded.timeoutSeconds * 1000 };
  return (await new Api(installation).request("POST", eventPath(forwarded.event), options)).text;
}

function troubleNotice(error: unknown, installation: Installation): string {
  const gates = closedGates(installation);
  const effect =
    gates.length === 0
      ? "Its hooks are not running."
      : `Meanwhile ${gates.join(", ")} will be blocked. Run "hookyard pause" to work without its hooks.`;

  const isRefused = error instanceof ApiError && (error.status === 401 || error.status === 403);
  const cause = isRefused
    ? 'The gateway refused this machine\'s key. Run "hookyard install claude-code" with a new one.'
    : (error as Error).message;
  return `Hookyard: ${cause} ${effect}`;
}

function withNotices(answer: string, notices: string[]): string {
  if (notices.length === 0) return answer;
  const { systemMessage, ...rest } = JSON.parse(answer || "{}");
  return JSON.stringify({ ...rest, systemMessage: [...notices, systemMessage].filter(Boolean).join("\n") });
}
