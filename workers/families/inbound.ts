import { type ChainResult, runChain } from "../../shared/core/engine/chain.ts";
import type { CompiledHook } from "../../shared/core/engine/plan.ts";
import { type RunContext, runStep, skippedRun } from "../../shared/core/engine/step.ts";
import type { Effect, Reading } from "../../shared/core/formats/dialect.ts";
import { interpret } from "../../shared/core/inbound/interpreters.ts";
import {
  PREPROCESSOR_ID,
  type PreprocessorReply,
  readPreprocessorReply,
} from "../../shared/core/inbound/preprocessor.ts";
import { inboxOf } from "../../shared/platform/objects/inbox.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { newId } from "../../shared/protocol/ids.ts";
import { MAX_STORED_MESSAGE_BYTES } from "../../shared/protocol/inbound.ts";
import { type Failure, failed, type Reply, skipped } from "../../shared/protocol/outcome.ts";
import type { HookRun } from "../../shared/protocol/trace.ts";
import { clip } from "../../shared/util/text.ts";
import type { IncomingEvent } from "./event.ts";

const LABEL_CHARS = 200;

type Stages = readonly CompiledHook[][];

/** The chain of `on_inbound_message`: the pre-processor, then the interpreters, then the hooks. */
export async function runInboundChain(stages: Stages, event: IncomingEvent, context: RunContext): Promise<ChainResult> {
  const preprocessor = stages.flat().find(({ hook }) => hook.id === PREPROCESSOR_ID);
  if (!preprocessor) return passToAgent(stages, event, context);

  // It has a stage to itself, and goes first even if a hook asked for a lower one.
  const hooks = stages.filter((stage) => !stage.includes(preprocessor));
  const { run, effects } = await preprocess(preprocessor, event, context);
  if (effects) return endChain(run, effects, hooks, event);

  const chain = await passToAgent(hooks, event, context);
  const later = chain.runs.map((other) => ({ ...other, stage: (other.stage ?? 0) + 1 }));
  const shadows = chain.shadows.map((shadow) => ({ ...shadow, stage: shadow.stage + 1 }));
  return { ...chain, runs: [run, ...later], shadows };
}

/** Returns effects if the pre-processor took the message. Whatever goes wrong, the message goes on to the agent. */
async function preprocess(
  preprocessor: CompiledHook,
  event: IncomingEvent,
  context: RunContext,
): Promise<{ run: HookRun; effects?: Effect[] }> {
  const read = (reply: Reply): Reading | Failure =>
    readingOf(readPreprocessorReply(reply, event.payload.value.tool_names));
  const step = await runStep(preprocessor, event.payload, context, read);
  const run = { ...step.run, stage: 0 };
  const [taken] = step.opinion?.effects ?? [];
  if (!taken) return { run };

  const { reason: _, ...inbound } = taken.value as PreprocessorReply;
  if (inbound.verdict !== "store") {
    // An agent that knows nothing of this stage sees a block, and still sends the response.
    const response = "response" in inbound ? [{ name: "block_message", value: inbound.response }] : [];
    return { run, effects: [{ name: "inbound", value: inbound }, ...response] };
  }

  const stored = await store(event, run.message);
  if (typeof stored === "string") return { run, effects: [{ name: "inbound", value: { ...inbound, id: stored } }] };
  const { cause, message } = stored;
  return { run: { ...run, outcome: "failed", decision: undefined, blocked: false, cause, message } };
}

function readingOf(reply: PreprocessorReply | Failure): Reading | Failure {
  if ("kind" in reply) return reply;
  if (reply.verdict === "pass_to_agent") return { kind: "answered", reason: reply.reason, effects: [], notes: [] };

  const reason = reply.reason ?? `The pre-processor answered ${reply.verdict}.`;
  return { kind: "answered", decision: "block", reason, effects: [{ name: "inbound", value: reply }], notes: [] };
}

/** Returns the stored message's id. */
async function store(event: IncomingEvent, reason: string | undefined): Promise<string | Failure> {
  const { env, tenant, session, payload, request, receivedAtMs } = event;
  const notStored = (cause: string): Failure => failed("not_stored", `${cause} The message went on to the agent.`);
  const label = (text: string | undefined): string | undefined => text && tenant.scrub(text, LABEL_CHARS);

  const payloadBytes = payload.bytes.length;
  if (payloadBytes > MAX_STORED_MESSAGE_BYTES) {
    return notStored(`A stored message can have ${MAX_STORED_MESSAGE_BYTES} bytes, and this one has ${payloadBytes}.`);
  }

  const source = payload.string("source");
  const message = {
    id: newId("msg", receivedAtMs),
    at: new Date(receivedAtMs).toISOString(),
    sender: session.sender,
    sessionId: session.sessionId,
    traceId: event.traceId,
    source: source && clip(source, LABEL_CHARS),
    excerpt: label(payload.string("subject") ?? event.plan.dialect.excerpt(payload)),
    reason: label(reason),
    payloadBytes,
    payload: payload.text,
  };
  try {
    const id = await inboxOf(env, tenant.id).store(message, request.headers.get(HEADER.idempotencyKey));
    return id ?? notStored("The inbox is full: delete some stored messages.");
  } catch (error) {
    return notStored(GatewayError.from(error).message);
  }
}

function endChain(run: HookRun, effects: Effect[], hooks: Stages, { payload }: IncomingEvent): ChainResult {
  const skip = skipped("blocked_earlier", "The pre-processor took the message.");
  const unreached = hooks.flatMap((stage, index) =>
    stage.map(({ hook }) => ({ ...skippedRun(hook, skip), stage: index + 1 })),
  );
  const verdict = { decision: "block" as const, reasons: run.message ? [run.message] : [], effects };
  return { verdict, payload, runs: [run, ...unreached], notes: [], notices: [], shadows: [] };
}

async function passToAgent(hooks: Stages, event: IncomingEvent, context: RunContext): Promise<ChainResult> {
  const interpretation = interpret(event.payload, event.tenant.config.inbound?.interpreters ?? []);
  if (!interpretation) return runChain(hooks, event.payload, context);

  const { body, names } = interpretation;
  const chain = await runChain(hooks, event.payload.with({ body }), context);
  const hinted =
    chain.verdict.decision === "block" ? [] : [{ name: "inbound", value: { verdict: "pass_to_agent", body } }];
  return {
    ...chain,
    verdict: { ...chain.verdict, effects: [...chain.verdict.effects, ...hinted] },
    notes: [...names.map((name) => `The interpreter "${name}" put its hint before the body.`), ...chain.notes],
  };
}
