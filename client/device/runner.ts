import { expandHeaders } from "../../shared/core/handlers/http/headers.ts";
import { post } from "../../shared/core/handlers/http/post.ts";
import { signatureHeaders } from "../../shared/core/handlers/http/signing.ts";
import { urlIsAllowed } from "../../shared/core/network/url-patterns.ts";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import type { CallFrame, CallResult, CallTarget } from "../../shared/protocol/device-frames.ts";
import { messageOf } from "../../shared/protocol/errors.ts";
import { type HandlerOf, usesPluginRoot } from "../../shared/protocol/handler.ts";
import type { HookDefinition, PublicationRef } from "../../shared/protocol/hook.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";
import { type Failure, failed, type Skip, skipped } from "../../shared/protocol/outcome.ts";
import { clip } from "../../shared/util/text.ts";
import type { LocalSession } from "../agents/agent.ts";
import { CONVENTIONS } from "../agents/index.ts";
import { findSession, sessionAt } from "../agents/local-sessions.ts";
import { proxiedFetch } from "../base/proxy.ts";
import { EXPIRED, type Run } from "./calls.ts";
import type { Commands } from "./commands.ts";
import { launchOf, type Surroundings } from "./launch.ts";
import { approvedHook, type Callback, type FoundHook, type LocalHook } from "./local-hook.ts";
import { type MissingScripts, missingFile } from "./missing-scripts.ts";
import { optionFailure, withoutSecretOptions } from "./plugin-options.ts";
import { projectScriptObstacle } from "./project-scripts.ts";
import type { Publications } from "./published/publications.ts";
import type { StdioServers } from "./stdio-servers.ts";
import { type Home, surroundingsOf } from "./surroundings.ts";
import type { TrustStore } from "./trust-store.ts";

/** What a call may use of the device. */
export interface Machine {
  name: string;
  home: Home;
  trust: TrustStore;
  publications: Publications;
  missingScripts: MissingScripts;
  commands: Commands;
  mcpServers: StdioServers;
  projectTools: boolean;
  ownHook(id: string): LocalHook | undefined;
}

/** The headers that a gateway may add to those in the definition that the owner saw. */
const GATEWAY_HEADER = /^(hookyard-|webhook-|traceparent$|tracestate$)/;

const NOT_OURS = failed("not_trusted", "The event was not sent under this device's name.");

/** Decides whether this device runs a call at all, and then runs it. */
export async function runCall(call: CallFrame, run: Run, machine: Machine): Promise<CallResult> {
  const { target } = call;
  if (call.sender !== machine.name && target.kind !== "tenant") return NOT_OURS;
  if (target.kind === "project_tool") return runTool(target.name, call, run, machine);

  const { hook, refusal } =
    target.kind === "tenant" && target.published
      ? await publishedHook(target.definition, target.published, call, machine)
      : hookFor(target, machine);
  if (!hook) return refusal;
  if (hook.callback) return runCallback(hook.callback, call, run);

  const result = await runHook(hook, refusal, call, run, machine);
  const ranLatest = target.kind === "tenant" && target.latest !== undefined && hook.id === digestOf(target.latest);
  return ranLatest ? { ...result, ranLatest } : result;
}

async function runHook(
  hook: LocalHook,
  refusal: Failure | undefined,
  call: CallFrame,
  run: Run,
  machine: Machine,
): Promise<CallResult> {
  // Another sender could give the id of a session on this machine, and must not get its directory or environment.
  const session = call.sender === machine.name ? await sessionAt(call.sessionId, call.payload) : undefined;
  if (!run.mayStart()) return EXPIRED;

  const projectRoot = session?.projectRoot ?? machine.home.root;
  // A hook that would not run anyway needs no approval, and must not fail for the lack of one.
  const obstacle = skipOf(hook, session) ?? scriptObstacle(hook, call, projectRoot) ?? refusal;
  if (obstacle) return obstacle;

  const { handler } = hook.definition;
  const surroundings = surroundingsOf(hook, call, session, machine.home);
  if (handler.type === "http") return runHttp(hook, handler, call, run, surroundings);
  if (usesPluginRoot(handler) && hook.pluginRoot === undefined) return noPluginRoot(hook, call.target);
  if (handler.type === "mcp_tool" && handler.command !== undefined) {
    const launch = launchOf({ type: "command", command: handler.command, args: handler.args ?? [] }, surroundings);
    // A server outlives the directory that its session stands in.
    return machine.mcpServers.call(handler, { ...launch, cwd: projectRoot }, call, run.signal);
  }
  if (handler.type !== "command") return failed("not_started", `A device does not run ${handler.type} hooks.`);
  const result =
    optionFailure(hook, handler) ?? (await machine.commands.run({ hook, handler, call, surroundings }, run));
  const hasWorked = result.kind === "process" && result.exitCode === 0;
  machine.missingScripts.note(hook, hasWorked ? undefined : missingFile(handler, surroundings));
  return withoutSecretOptions(result, hook, handler);
}

/** The owner's approval is not needed, and counts only for the values that it gives to a plugin's options. */
async function publishedHook(
  definition: HookDefinition,
  ref: PublicationRef,
  { timeoutMs }: CallFrame,
  { publications, trust }: Machine,
): Promise<FoundHook> {
  const found = await publications.hookFor(definition, ref, timeoutMs);
  if (found.hook && "options" in definition.handler) found.hook.options = trust.find(found.hook.id)?.options;
  return found;
}

function hookFor(target: Exclude<CallTarget, { kind: "project_tool" }>, { name, trust, ownHook }: Machine): FoundHook {
  if (target.kind === "registered") {
    const hook = ownHook(target.id);
    return hook ? { hook } : { refusal: failed("not_started", "The device no longer has this hook.") };
  }

  const hook = approvedHook(target.latest ?? target.definition, target.definition, trust);
  if (hook) return { hook };

  const definition = target.latest ?? target.definition;
  const id = digestOf(definition);
  const advice = `Run "hookyard device trust" on ${name} to review it.`;
  const refusal = failed("not_trusted", `The hook is not trusted: the device's owner has not approved it. ${advice}`);
  const notice = `The hook "${definition.name}" is new or has changed, and is not trusted yet. ${advice}`;
  return { hook: { id, definition }, refusal: { ...refusal, notice } };
}

function skipOf(
  { definition, projectRoot, pluginRoot, isPublished }: LocalHook,
  session: LocalSession | undefined,
): Skip | undefined {
  if (!session) {
    const { cloud = "device" } = definition.handler as { cloud?: string };
    if (cloud === "device") return undefined;
    return skipped("not_applicable", `The session is remote, and the hook's "cloud" is ${JSON.stringify(cloud)}.`);
  }

  if (projectRoot !== undefined && projectRoot !== session.projectRoot) {
    return skipped("project", `The hook belongs to the project ${projectRoot}.`);
  }
  // The client's copy of a plugin may be older than what was signed, or edited.
  if (isPublished && usesPluginRoot(definition.handler)) return undefined;
  return leftToClient(session.nativeFileOf(definition, pluginRoot));
}

export function leftToClient(file: string | undefined): Skip | undefined {
  return file === undefined ? undefined : skipped("duplicate", `The client runs this hook itself, from ${file}.`);
}

/** A hook that names its projects, or this device, is meant to run here, and a missing script is then a failure. */
function scriptObstacle({ definition }: LocalHook, call: CallFrame, projectRoot: string): Skip | Failure | undefined {
  const { handler, project, device } = definition;
  if (call.target.kind !== "tenant" || handler.type !== "command" || (project ?? device) !== undefined)
    return undefined;
  return projectScriptObstacle(handler, projectRoot, `${call.sender} ${call.sessionId}`);
}

function noPluginRoot({ id, definition }: LocalHook, target: CallTarget): Failure {
  const advice =
    target.kind === "tenant"
      ? `Give it with "hookyard device trust --digest ${id} --plugin-root DIR".`
      : "Only a plugin's hooks have one, so write the path instead.";
  const message = `The hook "${definition.name}" needs ${CONVENTIONS.pluginRootVariable}, which has no value. ${advice}`;
  return { ...failed("not_started", message), notice: message };
}

async function runCallback(callback: Callback["run"], call: CallFrame, { signal }: Run): Promise<CallResult> {
  const { payload, traceId } = call;
  try {
    const output = await callback(JSON.parse(payload) as never, { signal, traceId, payload });
    const text = output === undefined || output === null ? "" : (JSON.stringify(output) ?? "");
    if (Buffer.byteLength(text) <= MAX_BODY_BYTES) return { kind: "body", text };
    return failed("reply_too_large", `The callback returned more than the limit of ${MAX_BODY_BYTES} bytes.`);
  } catch (error) {
    return failed("callback_error", `The callback threw: ${clip(messageOf(error), 2000)}`);
  }
}

async function runHttp(
  { policy }: LocalHook,
  handler: HandlerOf<"http">,
  call: CallFrame,
  { signal }: Run,
  { env }: Surroundings,
): Promise<CallResult> {
  const { url } = handler;
  if (policy?.allowedHttpHookUrls && !urlIsAllowed(url, policy.allowedHttpHookUrls)) {
    return failed("url_refused", "The hook's URL is not in the allowedHttpHookUrls of the device's settings.");
  }

  // A tenant's hook gets the tenant's secrets, which the gateway fills in, and never this machine's variables.
  const isTenants = call.target.kind === "tenant";
  const isAllowed = (name: string): boolean =>
    !isTenants && !!handler.allowedEnvVars?.includes(name) && (policy?.httpHookAllowedEnvVars?.includes(name) ?? true);
  const own = expandHeaders(handler.headers, (name) => (isAllowed(name) ? env[name] : undefined));
  const given = Object.entries(call.headers ?? {}).filter(
    ([name]) => GATEWAY_HEADER.test(name) || (isTenants && Object.hasOwn(own, name)),
  );

  const body = Buffer.from(call.payload);
  const message = {
    id: call.headers?.["webhook-id"] ?? call.callId,
    timestampSeconds: Math.floor(Date.now() / 1000),
    body,
  };
  const signature = handler.secret ? signatureHeaders(message, [handler.secret]) : {};
  const headers = { ...own, ...Object.fromEntries(given), ...signature };
  return (await post({ url, headers, body, signal, send: proxiedFetch })) as CallResult;
}

async function runTool(
  name: string,
  call: CallFrame,
  { signal }: Run,
  { projectTools, home }: Machine,
): Promise<CallResult> {
  if (!projectTools) return failed("not_trusted", 'Reading the project needs "hookyard device --project-tools".');

  const session = findSession(call.sessionId);
  const place = { root: session?.projectRoot ?? home.root, readTranscript: session?.readTranscript };
  try {
    const { runProjectTool } = await import("./project-tools/index.ts");
    return { kind: "body", text: await runProjectTool(name, JSON.parse(call.payload), place, signal) };
  } catch (error) {
    return failed("tool_error", messageOf(error));
  }
}
