import { AGENTS, eventInUrl } from "../../../shared/core/agents/index.ts";
import {
  type AcceptedEvent,
  type Arrival,
  acceptPayload,
  deadlinesOf,
  type Judgement,
  type PartialEvent,
} from "../../../shared/core/pipeline/event.ts";
import { judge } from "../../../shared/core/pipeline/judge.ts";
import { missesFeed, refuse, requestFault } from "../../../shared/core/pipeline/refuse.ts";
import { traceRecord } from "../../../shared/core/pipeline/trace-record.ts";
import { parseDocument } from "../../../shared/protocol/body.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { failed } from "../../../shared/protocol/outcome.ts";
import type { HookRun } from "../../../shared/protocol/trace.ts";
import type { Body, Exchange } from "./exchange.ts";
import type { InstalledDevice, PolicyInForce } from "./installed-device.ts";
import { judgePorts, scrub } from "./ports.ts";
import { realPath } from "./real-path.ts";

/** Judges one event, or has the gateway do so, and answers it. */
export async function answerEvent(exchange: Exchange, device: InstalledDevice): Promise<void> {
  const source = eventInUrl(exchange.url);
  if (!source) throw new GatewayError("not_found", "Send events to /v1/events/{agent}/{event}.");

  const receivedAtMs = Date.now();
  const { headers } = exchange;
  const { deadlineAtMs, answerByMs } = deadlinesOf(source, headers, receivedAtMs);
  const traceId = newId("trc", receivedAtMs);
  const arrival = { source, headers, traceId, receivedAtMs, deadlineAtMs, answerByMs };

  const body = await exchange.readBody(deadlineAtMs).catch(GatewayError.from);
  const fault = requestFault(exchange);
  if (fault) return exchange.fail(fault);
  if (headers.get(HEADER.duplicate)) return exchange.json(200, "");

  await device.ready(deadlineAtMs);
  if (device.judge === "device" || body instanceof GatewayError || !body.bytes) {
    return judgeHere(arrival, body, exchange, device);
  }

  const isGuarded = isGuardedCall(arrival, body.bytes, device);
  try {
    const relayed = { ...arrival, headers: isGuarded ? markedAsGuarded(headers) : headers };
    const answer = await device.link.relay(relayed, body.bytes, exchange.signal);
    exchange.send(answer.status, answer.body, answer.headers);
  } catch (thrown) {
    const outage = GatewayError.from(thrown);
    // The gateway is left to finish an event that its agent gave up.
    if (exchange.hasLeft) return;
    if (device.policy || isGuarded) return judgeHere(arrival, body, exchange, device, outage);
    // With no policy to go by, the agent decides as it would without a device: it blocks where a gate is closed.
    device.link.spool.noteGap(outage.message);
    exchange.fail(outage);
  }
}

/** With `outage`, the gateway should have judged. Every hook that applies then fails, under its own `onFailure`. */
async function judgeHere(
  arrival: Arrival,
  body: Body | GatewayError,
  exchange: Exchange,
  device: InstalledDevice,
  outage?: GatewayError,
): Promise<void> {
  const inForce = device.policy;
  const partial: PartialEvent = arrival;
  let judgement: Judgement;
  try {
    if (!inForce) throw outage ?? device.lackOfPolicy();
    const event = receive(partial, body, inForce, exchange);
    const ports = judgePorts(event, inForce, device);
    if (outage) ports.invoke = async () => failed("unreachable", outage.message);
    judgement = await judge(event, ports);
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    if (!inForce || missesFeed(partial)) device.link.spool.noteGap(error.message);
    judgement = refuse(error, partial, partial.payload?.text ?? ("start" in body ? body.start.toString() : ""));
  }

  const { error, runShadows, onUndelivered } = judgement;
  const record = inForce && recorder(partial, judgement, inForce, device);
  if (!runShadows) record?.([]);

  const headers = record ? { [HEADER.traceId]: arrival.traceId, ...judgement.headers } : judgement.headers;
  if (exchange.hasLeft) await onUndelivered?.();
  else if (error) exchange.fail(error, headers);
  else exchange.json(200, judgement.body, headers);
  if (runShadows) record?.(await runShadows());
}

/** Notes each thing on `partial` as soon as it is known, so that a refusal can use it. */
function receive(
  partial: PartialEvent,
  body: Body | GatewayError,
  { policy, sent }: PolicyInForce,
  exchange: Exchange,
): AcceptedEvent {
  const { source, receivedAtMs } = partial;
  const deviceHooks = sent.ownerHooks;
  const plan = policy.planFor(source.row, deviceHooks);
  partial.plan = plan;
  if (body instanceof GatewayError) throw body;

  partial.payload = parseDocument(body.bytes, exchange, "The event");
  const payload = acceptPayload(partial.payload, source, receivedAtMs);
  const session = { tenantId: sent.tenantId, sender: sent.device, sessionId: payload.string("session_id") ?? "" };
  return Object.assign(partial, { policy, deviceHooks, plan, payload, session, caller: exchange });
}

/** Returns the function that spools the event's trace, with its shadow hooks' runs. */
function recorder(
  partial: PartialEvent,
  judgement: Judgement,
  { policy, sent }: PolicyInForce,
  { link }: InstalledDevice,
): (shadowRuns: HookRun[]) => void {
  const { plan = policy.planFor(partial.source.row), receivedAtMs } = partial;
  const details = { sender: sent.device, durationMs: Date.now() - receivedAtMs, configVersion: sent.version, scrub };
  return (shadowRuns) => {
    const whole = shadowRuns.length === 0 ? judgement : { ...judgement, runs: [...judgement.runs, ...shadowRuns] };
    const trace = traceRecord(Object.assign(partial, { policy, plan }), whole, details);
    link.spool.appendTrace(trace, judgement.roster ?? plan.roster);
  };
}

/** The gateway knows nothing of this machine's files. An event that cannot be read is left for it to refuse. */
function isGuardedCall({ source, headers, receivedAtMs }: Arrival, bytes: Buffer, { guard }: InstalledDevice): boolean {
  if (!guard.watches(source.row)) return false;
  try {
    const payload = acceptPayload(parseDocument(bytes, { headers }, "The event"), source, receivedAtMs);
    return guard.isReachedBy(payload, source.row, { ...AGENTS[source.agent].factsIn(headers), realPath });
  } catch {
    return false;
  }
}

function markedAsGuarded(headers: Arrival["headers"]): Arrival["headers"] {
  return { get: (name) => (name === HEADER.guarded ? "1" : headers.get(name)) };
}
