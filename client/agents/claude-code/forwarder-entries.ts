import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import {
  digestWithoutGates,
  FORWARDER_MARK,
  KEPT_UP_TO_DATE,
} from "../../../shared/core/formats/claude-code/forwarder.ts";
import type { ForwardedEvent } from "../../../shared/protocol/claude-code.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { connectionPath } from "../../base/connections.ts";
import { type System, THIS_SYSTEM } from "../../base/find-program.ts";
import { CURL_ON_SOCKET, NOT_SENT } from "../../base/front-door.ts";
import { homePath } from "../../base/profile.ts";
import { quote } from "../../base/quote.ts";
import { forwardersIn, type Handler, loadSettings } from "../hooks-file.ts";
import { PAUSED_NOTICE } from "../plan.ts";
import { findGitBash } from "./git-bash.ts";
import { callsDevice, connectionRefOf, type Installation, PAUSE_MARK, waiterFilePrefix } from "./installations.ts";

/** What an installation adds to its settings file. */
export interface Additions {
  handlers: Map<string, Handler[]>;
  env: Record<string, string>;
  /** For `allowedHttpHookUrls`, if the file has that list. */
  urlPattern: string;
}

/**
 * The client runs no http hook on the first two. It gives only a command the directory and environment file of the
 * third. The fourth must be able to stand aside offline, or a closed forwarder would veto `pause` itself.
 */
const COMMAND_EVENTS = ["Setup", "SessionStart", "CwdChanged", "ConfigChange"];
/** Its forwarder is a command too, which starts the device if that is gone. */
const PROMPT_EVENT = "UserPromptSubmit";
const WAITER_TIMEOUT_SECONDS = 14 * 86_400;

export const LOCAL_VARIABLE_PREFIX = "HOOKYARD_LOCAL_";

/** False once someone has taken them out by hand, who then does not want them back. */
export function holdsForwarders({ file }: { file: string }): boolean {
  return forwardersIn(loadSettings(file)).length > 0;
}

export function additionsOf(installation: Installation, system: System = THIS_SYSTEM): Additions {
  const { url, cloud, paused, plan } = installation;
  // A paused installation keeps one forwarder, which reminds its user.
  const events = forwardedEvents(installation).filter(({ event }) => !paused || event === "SessionStart");

  // A waiter ends when it wakes the model, and the end of that turn starts the next. That costs every turn a process.
  const waiterEvents = plan.wakes ? ["SessionStart", "Stop"] : ["SessionStart"];

  // On Windows the client may give a command to PowerShell, so a waiter needs Git Bash, and asks for it by name.
  const isWindows = system.platform === "win32";
  const canWait = !cloud && !paused && (!isWindows || findGitBash(process.env, system) !== undefined);

  const handlers = new Map<string, Handler[]>();
  for (const forwarded of events) {
    const waits = canWait && waiterEvents.includes(forwarded.event);
    handlers.set(forwarded.event, [
      forwarderFor(forwarded, installation, isWindows),
      ...(waits ? [{ ...waiter(installation), ...(isWindows && { shell: "bash" }) }] : []),
    ]);
  }
  return { handlers, env: cloud ? {} : { [localVariable(installation)]: "1" }, urlPattern: `${url}${eventPath("*")}` };
}

export function forwardedEvents({ plan, failClosed, cloud }: Installation): ForwardedEvent[] {
  const isGate = (event: string): boolean => CLAUDE_CODE_EVENTS.get(event)?.failureBlocks === "gate";
  // No hook can make a worktree on a cloud session's machine.
  const events = plan.events.filter(({ event }) => !(cloud && event.startsWith("Worktree")));
  return events.map((each) => ({ ...each, closed: each.closed || (failClosed && isGate(each.event)) }));
}

export function closedGates(installation: Installation): string[] {
  return forwardedEvents(installation).flatMap(({ event, closed }) => (closed ? [event] : []));
}

export function eventPath(event: string): string {
  return `/v1/events/claude-code/${event}`;
}

/** What every forwarder says of itself. */
export function headersFor({ timeoutSeconds }: ForwardedEvent, installation: Installation): Record<string, string> {
  return { [HEADER.timeoutMs]: String(timeoutSeconds * 1000), [HEADER.forwarders]: digestFor(installation) };
}

function digestFor(installation: Installation): string {
  const { plan, failClosed } = installation;
  if (callsDevice(installation)) return KEPT_UP_TO_DATE;
  return failClosed ? digestWithoutGates(plan.digest) : plan.digest;
}

function forwarderFor(forwarded: ForwardedEvent, installation: Installation, isWindows: boolean): Handler {
  const { event, timeoutSeconds, closed } = forwarded;
  const common = { timeout: timeoutSeconds, ...(closed && { onFailure: "block" }) };
  const isPrompt = event === PROMPT_EVENT && callsDevice(installation);
  // `pause` does not rewrite a repository's file, so a gate that is closed there has to stand aside by itself.
  const isCommand = COMMAND_EVENTS.includes(event) || isPrompt || (installation.cloud && closed);
  if (!isCommand) return { type: "http", ...httpFields(forwarded, installation), ...common };

  if (installation.cloud) return { type: "command", command: cloudCommand(forwarded, installation), ...common };
  if (!isWindows) {
    const command = isPrompt ? promptCommand(forwarded, installation) : programCommand(event, installation);
    return { type: "command", command, ...common };
  }

  // Exec form needs no shell of either kind.
  const [command, ...args] = programWords(event, installation);
  return { type: "command", command, args, ...common };
}

function httpFields(forwarded: ForwardedEvent, installation: Installation): Handler {
  const { url, key, cloud } = installation;
  const headers = {
    Authorization: `Bearer ${cloud ? "$HOOKYARD_KEY" : key}`,
    ...headersFor(forwarded, installation),
    ...(forwarded.event === "PreToolUse" && { [HEADER.entrypoint]: "$CLAUDE_CODE_ENTRYPOINT" }),
    ...(cloud && { [HEADER.duplicate]: `$${localVariable(installation)}` }),
  };
  const variables = Object.values(headers).flatMap((value) => /(?<=\$)\w+/.exec(value) ?? []);
  return {
    url: url + eventPath(forwarded.event) + queryOf(installation),
    headers,
    ...(variables.length > 0 && { allowedEnvVars: variables }),
  };
}

/** The gateway ignores it. Of two handlers with one URL the client keeps only the later, key and all. */
function queryOf(installation: Installation): string {
  if (installation.cloud) return "?cloud";
  return callsDevice(installation) ? "" : `?for=${installation.tenantId}`;
}

/** It names no settings file, so the client runs it once however many files hold it. */
function programWords(job: string, { program, tenantId }: Installation): string[] {
  return [...program, job, homePath(), tenantId];
}

function programCommand(job: string, installation: Installation): string {
  return `exec ${programWords(job, installation).map(quote).join(" ")}`;
}

/** curl starts in a fraction of Node's time, which takes over only if the device is gone. */
function promptCommand(forwarded: ForwardedEvent, installation: Installation): string {
  const socket = connectionPath(connectionRefOf(installation), "socket");
  const headers = Object.entries(headersFor(forwarded, installation)).flatMap(([name, value]) => [
    "-H",
    `${name}: ${value}`,
  ]);
  const request = [...CURL_ON_SOCKET, socket, ...headers, `http://localhost${eventPath(forwarded.event)}`]
    .map(quote)
    .join(" ");
  const failure = "echo 'Hookyard could not judge this prompt. Run: hookyard doctor' >&2; exit 1";
  return `${request} 2>/dev/null; case $? in 0) ;; ${NOT_SENT}) ${programCommand(forwarded.event, installation)};; *) ${failure};; esac`;
}

/** Headless, the client would not exit before the waiter. The shell names the session at once, so a `/clear` is seen. */
function waiter(installation: Installation): Handler {
  const nameSession = `echo "$CLAUDE_CODE_SESSION_ID" >${quote(waiterFilePrefix(installation))}"$CLAUDE_PID"`;
  return {
    type: "command",
    command: `[ "$CLAUDE_CODE_ENTRYPOINT" = cli ] && ${nameSession} || exit 0; ${programCommand("wait", installation)}`,
    asyncRewake: true,
    rewakeMessage: "Hook feedback:",
    rewakeSummary: "Background hook feedback",
    timeout: WAITER_TIMEOUT_SECONDS,
  };
}

/** Prints the answer only once all of it has come. */
function cloudCommand(forwarded: ForwardedEvent, installation: Installation): string {
  const isStart = forwarded.event === "SessionStart";
  const tell = (systemMessage: string): string => `echo ${quote(JSON.stringify({ systemMessage }))}`;
  const trouble = `Hookyard: ${installation.url} is unreachable, or refused HOOKYARD_KEY. Its hooks are not running.`;
  const pauseMark = `"\${HOOKYARD_HOME:-$HOME/.hookyard}/${PAUSE_MARK}"`;

  const steps = [
    `[ -z "$${localVariable(installation)}" ] || exit 0`,
    `[ ! -e ${pauseMark} ] || ${isStart ? `{ ${tell(PAUSED_NOTICE)}; exit 0; }` : "exit 0"}`,
    `answer=$(${curl(forwarded, installation)}) && printf %s "$answer" || ${isStart ? tell(trouble) : "exit 1"}`,
  ];
  return `${steps.join("; ")} # ${FORWARDER_MARK}`;
}

/** The key goes through a pipe, since every user of a machine can read a command line. */
function curl(forwarded: ForwardedEvent, installation: Installation): string {
  const headers = {
    ...headersFor(forwarded, installation),
    [HEADER.projectRoot]: "$CLAUDE_PROJECT_DIR",
    [HEADER.home]: "$HOME",
    ...(forwarded.event === "PreToolUse" && { [HEADER.entrypoint]: "$CLAUDE_CODE_ENTRYPOINT" }),
  };
  const options = Object.entries(headers).map(([name, value]) => `-H "${name}: ${value}"`);
  const url = quote(installation.url + eventPath(forwarded.event));
  const request = `curl -fsS --connect-timeout 5 -H @/dev/fd/4 -H Expect: ${options.join(" ")} --data-binary @- ${url}`;
  return `exec 3<&0; echo "Authorization: Bearer $HOOKYARD_KEY" | ${request} 4<&0 <&3`;
}

/** A local installation sets it, so that a repository's forwarders to the same tenant stand aside. */
function localVariable({ gatewayUrl, tenantId }: Installation): string {
  return LOCAL_VARIABLE_PREFIX + digestOf([gatewayUrl, tenantId]).slice(0, 8).toUpperCase();
}
