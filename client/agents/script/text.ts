import { blockForError } from "../../../shared/core/agents/block-for-error.ts";
import { agentEvent, answerWith } from "../../../shared/core/agents/index.ts";
import { FORWARDER_MARK, type KEPT_UP_TO_DATE, MANAGED } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { CONNECTION_FILES } from "../../base/connections.ts";
import { CURL_ON_SOCKET, NOT_SENT, ROUTES } from "../../base/front-door.ts";
import { quote } from "../../base/quote.ts";
import type { Entry, WiredEvent, Wiring } from "../wiring.ts";

export const SCRIPT_NAME = `${FORWARDER_MARK}.sh`;

/** Gemini and Copilot let a call through when its hook times out, so the script always gives up first. */
const ENTRY_TIMEOUT_SECONDS = 86_400;
const MAX_WAIT_SECONDS = ENTRY_TIMEOUT_SECONDS - 60;

/** A client may take a hook that leaves a large event unread for one that has failed. */
const DRAIN = "/bin/cat >/dev/null 2>&1";

/** Whose settings call a script. */
type Origin = typeof KEPT_UP_TO_DATE | typeof MANAGED;

/** What a script does with one event. */
export interface Handling {
  event: WiredEvent;
  timeoutSeconds: number;
  /** The answer when the device gives none. */
  failure: string;
}

/** The agent's own way to refuse this event. */
export function blockOn({ name }: Wiring, event: WiredEvent, cause: string): string {
  return blockForError(agentEvent(name, event.name), new GatewayError("unavailable", cause)).body;
}

/** An answer that only tells the user something, at a session's start and at each gate. Empty if the agent shows none. */
export function noticeOn({ name, announcements }: Wiring, event: WiredEvent, text: string): string {
  if (!event.isGate && !announcements.includes(event.name)) return "";
  const effects = [{ name: "systemMessage", value: text } as const];
  return answerWith({ reasons: [], effects }, agentEvent(name, event.name), {}).body;
}

/** `call` is the start of a command that runs the script. A script always exits with 0, unless it is gone. */
export function entriesOf(wiring: Wiring, call: string, ifGone: string): Entry[] {
  return wiring.events.map((event) => {
    const otherwise = event.isGate ? `printf %s ${quote(blockOn(wiring, event, ifGone))}` : "true";
    return { ...event, command: `${call} ${event.name} || ${otherwise}`, timeoutSeconds: ENTRY_TIMEOUT_SECONDS };
  });
}

/** Lines that answer each event with a fixed text, and end the script. */
export function answerAll(events: readonly WiredEvent[], answerTo: (event: WiredEvent) => string): string[] {
  const branches = events.filter(answerTo).map((event) => `  ${event.name}) printf %s ${quote(answerTo(event))};;`);
  return [DRAIN, "case $1 in", ...branches, "esac", "exit 0"];
}

/**
 * Lines that pass the event in `$1` to the device whose folder is `$hy_folder`. curl reaches its socket, which needs no
 * token, in a fraction of Node's time. Node takes over when nobody listens there, and starts the device.
 */
export function forwardAll(wiring: Wiring, handlings: readonly Handling[], origin: Origin): string[] {
  const { name, announcements, projectVariable } = wiring;
  const headers = Object.entries({
    [HEADER.timeoutMs]: `\${hy_seconds}000`,
    [HEADER.projectRoot]: "$hy_root",
    [HEADER.home]: "$HOME",
    [HEADER.forwarders]: origin,
    ...wiring.headers,
  }).map(([header, value]) => `-H "${header}: ${value}"`);

  const socket = `"$hy_folder/${CONNECTION_FILES.socket}"`;
  const url = `"http://localhost${ROUTES.events}${name}/$1"`;
  // A project can set PATH.
  const path = origin === MANAGED ? "PATH=/usr/bin:/bin; " : "";
  const curl = `${path}hy_send ${CURL_ON_SOCKET.map(quote).join(" ")} ${socket} --max-time "$hy_seconds" ${url}`;
  const node = (job: string): string =>
    `hy_send /bin/sh "$hy_folder/${CONNECTION_FILES.relay}" ${job} ${name} "$1" "$PPID"`;

  return [
    "case $1 in",
    ...handlings.map(
      ({ event, timeoutSeconds, failure }) =>
        `  ${event.name}) hy_seconds=${Math.min(timeoutSeconds, MAX_WAIT_SECONDS)} hy_failure=${quote(failure)};;`,
    ),
    "esac",
    `hy_root=${projectVariable ? `$${projectVariable}` : ""}`,
    // A path with a control character cannot go in a header.
    "case $hy_root in *[[:cntrl:]]*) hy_root=;; esac",
    `hy_send() { exec "$@" ${headers.join(" ")}; }`,
    "case $1 in",
    `  ${announcements.join("|")}) hy_answer=$(${node("announce")});;`,
    `  *) hy_answer=$(${curl})`,
    `    case $? in 0) ;; ${NOT_SENT}) hy_answer=$(${node("send")});; *) false;; esac;;`,
    // Gemini takes standard error for the answer when there is no other.
    `esac 2>/dev/null || { ${DRAIN}; hy_answer=$hy_failure; }`,
    'printf %s "$hy_answer"',
    "exit 0",
  ];
}

export function scriptOf(lines: readonly string[]): string {
  return `# Written by "hookyard install", and rewritten without notice.\n${lines.join("\n")}\n`;
}
