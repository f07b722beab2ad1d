import { callHook, type HandlerResult, type HookCall } from "../../../shared/core/engine/call.ts";
import { runOnDevice } from "../../../shared/core/handlers/device/call.ts";
import type { HandlerContext, HandlerPorts } from "../../../shared/core/handlers/handler.ts";
import { runHandler } from "../../../shared/core/handlers/index.ts";
import type { AcceptedEvent } from "../../../shared/core/pipeline/event.ts";
import type { JudgePorts, Stored } from "../../../shared/core/pipeline/ports.ts";
import { needsGatewayHeaders, runsOnGateway } from "../../../shared/core/policy/device-policy.ts";
import { scrubberOf } from "../../../shared/core/privacy/scrub.ts";
import { notStartedResult } from "../../../shared/core/session/held-results.ts";
import { runsTheSame } from "../../../shared/protocol/approval.ts";
import { definitionToApprove } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { COMMAND_START_WINDOW_MS } from "../../../shared/protocol/device-frames.ts";
import type { JsonDocument } from "../../../shared/protocol/document.ts";
import { isAsync } from "../../../shared/protocol/handler.ts";
import { type Hook, publicationOf } from "../../../shared/protocol/hook.ts";
import type { VerdictNote } from "../../../shared/protocol/spool.ts";
import type { HookRun } from "../../../shared/protocol/trace.ts";
import { readTraceContext } from "../../../shared/protocol/trace-context.ts";
import { cached } from "../../../shared/util/cached.ts";
import { systemClock } from "../../../shared/util/clock.ts";
import { Limiter } from "../../../shared/util/limiter.ts";
import { isJob } from "../../base/device-control/job.ts";
import { loadSandbox } from "../../base/sandbox.ts";
import type { LinkEvent } from "../gateway-link/types.ts";
import type { InstalledDevice, PolicyInForce } from "./installed-device.ts";
import { skipForPluginCopy } from "./plugin-copy.ts";
import { realPath } from "./real-path.ts";

type Runner = HandlerPorts["devices"];

/** A device has none of the tenant's secrets. The gateway masks those. */
export const scrub = scrubberOf([]);

const RAN_HERE = "The device started the command itself, so there is no delivery.";

function gatewaysJob(): never {
  throw new Error("Only the gateway runs this kind of hook.");
}

/** What handlers need, as a device provides it. */
export const HANDLER_PORTS: Omit<HandlerPorts, "devices"> = {
  clock: systemClock,
  connections: new Limiter(Number.POSITIVE_INFINITY),
  waitUntil: () => {},
  scrub,
  modelSlots: gatewaysJob,
  loadModelClient: gatewaysJob,
  loadMcpClient: gatewaysJob,
  loadSandbox,
};

/** What the pipeline needs for one event, as a device provides it. */
export function judgePorts(event: AcceptedEvent, inForce: PolicyInForce, device: InstalledDevice): JudgePorts {
  const hooks = new EventHooks(event, inForce, device);
  return {
    clock: systemClock,
    scrub,
    realPath: hooks.realPath,
    notices: device.notices(),
    isGuarded: (payload, facts) => device.guard.isReachedBy(payload, event.source.row, facts),
    invoke: (call) => hooks.invoke(call),
    withSession: (use) => use(device.sessions.of(event.session.sessionId)),
    storeDeliveries: (...delivery) => hooks.deliver(...delivery),
    storeMessage: (message) => device.link.storeMessage(message, event),
  };
}

/** Runs one event's hooks, each as near to this machine as it can. */
class EventHooks {
  readonly #realPaths = new Map<string, string>();

  constructor(
    private readonly event: AcceptedEvent,
    private readonly inForce: PolicyInForce,
    private readonly device: InstalledDevice,
  ) {}

  readonly realPath = (path: string): string => cached(this.#realPaths, path, () => realPath(path));

  async invoke(call: HookCall): Promise<HandlerResult> {
    const runner = await this.#runnerOf(call.hook);
    if (!runner)
      return skipForPluginCopy(call.hook, this.event.session) ?? this.device.link.runHook(call, this.#withLinks());

    const context = this.#contextWith(runner);
    const isTenantsHttp = call.hook.handler.type === "http" && call.hook.origin.kind !== "device";
    return isTenantsHttp ? this.#post(call as HookCall<"http">, context) : runHandler(call, context);
  }

  /**
   * Spools the event for each hook but the commands that should not wait for the gateway: those whose output is for the
   * session, which is kept here, any that would expire in an outage, and a CI job's, whose device is soon gone.
   */
  async deliver(hooks: readonly Hook[], payload: JsonDocument, verdict?: VerdictNote): Promise<Stored> {
    const { link } = this.device;
    const spooled: Hook[] = [];
    const started: HookRun[] = [];
    for (const hook of hooks) {
      const { handler } = hook;
      const startsHere = handler.type === "command" && (isAsync(handler) || link.state !== "connected" || isJob());
      const runner = startsHere && (await this.#runnerOf(hook));
      if (runner) {
        // By then a `once` hook counts as spent, so that a failure to start can take that back.
        setImmediate(() => this.#startInBackground(hook, payload, runner));
        started.push({ hookId: hook.id, outcome: "queued", notes: [RAN_HERE] });
      } else spooled.push(hook);
    }

    const stored = spooled.length > 0 ? link.spool.appendDeliveries(this.event, spooled, payload, verdict) : undefined;
    return { refusal: stored?.refusal, runs: [...started, ...(stored?.runs ?? [])] };
  }

  /** The gateway tests a hook's filters again, and cannot see this machine's files. */
  #withLinks(): LinkEvent {
    return { ...this.event, links: Object.fromEntries([...this.#realPaths].filter(([path, real]) => path !== real)) };
  }

  /** Nothing for a hook that only the gateway can reach. */
  async #runnerOf(hook: Hook): Promise<Runner | undefined> {
    const { sent, runners } = this.inForce;
    if (hook.origin.kind === "device") return runners.ownerRunner(sent.device);
    return runsOnGateway(hook, sent) ? undefined : runners.tenantRunner;
  }

  /** The gateway signs the request and fills in its secrets, for the version of the hook that will be called. */
  async #post(call: HookCall<"http">, context: HandlerContext): Promise<HandlerResult> {
    const approved = publicationOf(call.hook) ? undefined : await this.inForce.runners.versions.of(call.hook);
    const handlers = [call.hook.handler, approved?.handler];
    if (!handlers.some((handler) => handler?.type === "http" && needsGatewayHeaders({ handler }))) {
      return runHandler(call, context);
    }

    const isEarlier = approved && !runsTheSame(approved, definitionToApprove(call.hook));
    const made = await this.device.link.hookHeaders(
      call,
      this.#withLinks(),
      isEarlier ? digestOf(approved) : undefined,
    );
    if (made.kind !== "headers") return made;
    const result = await runOnDevice(call, context, () => made.headers);
    return { ...result, notes: [...made.notes, ...(result.notes ?? [])] };
  }

  async #startInBackground(hook: Hook, payload: JsonDocument, runner: Runner): Promise<void> {
    const { receivedAtMs, session } = this.event;
    const delivery = { id: crypto.randomUUID(), sequence: 0, acceptedAtMs: receivedAtMs };
    const context = { ...this.#contextWith(runner), delivery };
    const limits = { clock: systemClock, deadlineAtMs: receivedAtMs + COMMAND_START_WINDOW_MS };
    // The hook's timeout is for the command's run, and not for its wait for a turn.
    const start = (call: HookCall): Promise<HandlerResult> => call.offClock(runHandler(call, context));
    const result = await callHook(hook, payload, start, limits);
    if (result.kind === "body") return;

    const { sessions } = this.device;
    if (hook.once) sessions.of(session.sessionId).reopenOnce(hook.id);
    if (result.kind !== "failed") return;
    const notice = result.notice ?? result.message;
    sessions.hold(session.sessionId, notice, notStartedResult(hook, notice));
  }

  #contextWith(devices: Runner): HandlerContext {
    const { source, session, traceId, headers } = this.event;
    const { settings, sources } = this.inForce.policy.config;
    const ofEvent = {
      devices,
      config: { settings, sources, secrets: [], mcpServers: [] },
      session,
      agent: source.agent,
      row: source.row,
      traceId,
    };
    // A spread takes several times as long, and this is on every hook's way.
    return Object.assign(ofEvent, HANDLER_PORTS, readTraceContext(headers));
  }
}
