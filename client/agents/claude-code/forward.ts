import { STALE_NOTICE } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { Api, ApiError } from "../../base/api.ts";
import { announce, factHeaders, type Payload } from "./announce.ts";
import { closedGates, eventPath, headersFor, PAUSED_NOTICE } from "./forwarder-entries.ts";
import type { Installation } from "./installations.ts";
import { applyPlan, fetchPlan } from "./refresh.ts";
import { sweepRecords } from "./session-records.ts";
import { conflictsOf } from "./settings-conflicts.ts";

const UPDATED_NOTICE = "Hookyard's forwarders were stale, since the hooks had changed. They are up to date now.";

/** An event as the client handed it to a command forwarder. */
export interface Event {
  bytes: Buffer;
  payload: Payload;
  env: Record<string, string>;
}

/** Passes an event on, and returns what to print for the client. */
export async function forward(event: Event, installation: Installation): Promise<string> {
  const { payload, env } = event;
  // Before the event leaves, so that a device which is called for it already knows the session.
  const record = payload.hook_event_name === "ConfigChange" ? undefined : await announce(payload, env);

  if (payload.hook_event_name !== "SessionStart") return installation.paused ? "" : post(event, installation);
  sweepRecords();
  if (installation.paused) return withNotices("", [PAUSED_NOTICE]);

  const conflicts = conflictsOf(installation, record?.settingsFiles ?? []);
  const notices = conflicts.map(({ what, fix }) => `Hookyard: ${what} ${fix}`);
  try {
    return withNotices(await startSession(event, installation), notices);
  } catch (error) {
    return withNotices("", [troubleNotice(error, installation), ...notices]);
  }
}

/** The plan comes first, and on a short timeout, so that a gateway which hangs does not hold up the session. */
async function startSession(event: Event, installation: Installation): Promise<string> {
  // Gates close before the hooks run, since those may be slow or be cut off.
  const wasStale = applyPlan(await fetchPlan(installation), installation.key);
  const answer = await post(event, installation);

  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  return wasStale ? answer.replace(inJson(STALE_NOTICE), inJson(UPDATED_NOTICE)) : answer;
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

  if (!(error instanceof ApiError)) return `Hookyard cannot reach its gateway at ${installation.url}. ${effect}`;
  if (error.status !== 401 && error.status !== 403) return `Hookyard's gateway failed: ${error.message} ${effect}`;
  return `Hookyard's gateway refused this machine's key. Run "hookyard install claude-code" with a new one. ${effect}`;
}

function withNotices(answer: string, notices: string[]): string {
  if (notices.length === 0) return answer;
  const { systemMessage, ...rest } = JSON.parse(answer || "{}");
  return JSON.stringify({ ...rest, systemMessage: [...notices, systemMessage].filter(Boolean).join("\n") });
}
