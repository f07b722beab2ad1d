import { AGENTS, eventInUrl } from "../../../shared/core/agents/index.ts";
import {
  type AcceptedEvent,
  type Arrival,
  acceptEvent,
  acceptPayload,
  deadlinesOf,
  isIgnored,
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
  if ("start" in body && (await device.managed.isCopy(source, headers, body.start))) return exchange.json(200, "");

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
    if (!event) return exchange.json(200, "");
    judgement = await judge(event, (part) => {
      const ports = judgePorts(part, inForce, device);
      if (outage) ports.invoke = async () => failed("unreachable", outage.message);
      return ports;
    });
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    if (!inForce || missesFeed(partial)) device.link.spool.noteGap(error.message);
    judgement = refuse(error, partial, partial.payload?.text ?? ("start" in body ? body.start.toString() : ""));
  }

  const { error, onUndelivered, traceId = arrival.traceId } = judgement;
  const parts = inForce ? [{ event: partial, judgement }, ...(judgement.laterParts ?? [])] : [];
  const shadowed = parts.flatMap((part) => {
    const record = recorder(part.event, part.judgement, inForce as PolicyInForce, device);
    const { runShadows } = part.judgement;
    if (runShadows) return async () => record(await runShadows());
    record([]);
    return [];
  });

  const headers = inForce ? { [HEADER.traceId]: traceId, ...judgement.headers } : judgement.headers;
  if (exchange.hasLeft) await onUndelivered?.();
  else if (error) exchange.fail(error, headers);
  else exchange.json(200, judgement.body, headers);
  if (!outage) device.health.noteRuns(judgement.runs);
  for (const runAndRecord of shadowed) await runAndRecord();
}

/** Notes each thing on `partial` as soon as it is known, so that a refusal can use it. Nothing for an ignored event. */
function receive(
  partial: PartialEvent,
  body: Body | GatewayError,
  { policy, sent }: PolicyInForce,
  exchange: Exchange,
): AcceptedEvent | undefined {
  const { source } = partial;
  partial.plan = policy.planFor(source.row, sent.ownerHooks);
  if (body instanceof GatewayError) throw body;

  partial.payload = parseDocument(body.bytes, exchange, "The event");
  if (isIgnored(partial.payload, source)) return undefined;
  partial.caller = exchange;
  return acceptEvent(partial, partial.payload, policy, sent.ownerHooks, {
    tenantId: sent.tenantId,
    sender: sent.device,
  });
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
    const native = parseDocument(bytes, { headers }, "The event");
    const { payload, translation } = acceptPayload(native, source, receivedAtMs, { headers, hooks: [] });
    const facts = { ...AGENTS[source.agent].factsIn(headers, native), realPath };
    const payloads = translation?.parts.flatMap((part) => [part.payload, ...part.alternatives]) ?? [payload];
    return payloads.some((each) => guard.isReachedBy(each, source.row, facts));
  } catch {
    return false;
  }
}

function markedAsGuarded(headers: Arrival["headers"]): Arrival["headers"] {
  return { get: (name) => (name === HEADER.guarded ? "1" : headers.get(name)) };
}
