import { GatewayError } from "../../protocol/errors.ts";
import { newId } from "../../protocol/ids.ts";
import { MAX_STORED_MESSAGE_BYTES } from "../../protocol/inbound.ts";
import { type Failure, failed, type Reply, skipped } from "../../protocol/outcome.ts";
import type { HookRun } from "../../protocol/trace.ts";
import { clip } from "../../util/text.ts";
import { type ChainResult, runChain } from "../engine/chain.ts";
import type { CompiledHook } from "../engine/plan.ts";
import { type RunContext, runStep, skippedRun } from "../engine/step.ts";
import type { Effect } from "../formats/effects.ts";
import type { Reading } from "../formats/format.ts";
import { interpret } from "../inbound/interpreters.ts";
import { PREPROCESSOR_ID, type PreprocessorReply, readPreprocessorReply } from "../inbound/preprocessor.ts";
import { scrubbedExcerpt } from "../privacy/scrub.ts";
import type { AcceptedEvent } from "./event.ts";
import type { JudgePorts } from "./ports.ts";

const LABEL_CHARS = 200;

type Stages = readonly CompiledHook[][];

/** The chain of an inbound message: the pre-processor, then the interpreters, then the hooks. */
export async function runInboundChain(
  stages: Stages,
  event: AcceptedEvent,
  context: RunContext,
  ports: JudgePorts,
): Promise<ChainResult> {
  const preprocessor = stages.flat().find(({ hook }) => hook.id === PREPROCESSOR_ID);
  if (!preprocessor) return passToAgent(stages, event, context);

  // It has a stage to itself, and goes first even if a hook asked for a lower one.
  const hooks = stages.filter((stage) => !stage.includes(preprocessor));
  const { run, effects } = await preprocess(preprocessor, event, context, ports);
  if (effects) return endChain(run, effects, hooks, event);

  const chain = await passToAgent(hooks, event, context);
  const later = chain.runs.map((other) => ({ ...other, stage: (other.stage ?? 0) + 1 }));
  const shadows = chain.shadows.map((shadow) => ({ ...shadow, stage: shadow.stage + 1 }));
  return { ...chain, runs: [run, ...later], shadows };
}

/** Returns effects if the pre-processor took the message. Whatever goes wrong, the message goes on to the agent. */
async function preprocess(
  preprocessor: CompiledHook,
  event: AcceptedEvent,
  context: RunContext,
  ports: JudgePorts,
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
    const response: Effect[] = "response" in inbound ? [{ name: "block_message", value: inbound.response }] : [];
    return { run, effects: [{ name: "inbound", value: inbound }, ...response] };
  }

  const stored = await store(event, run.message, ports);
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
async function store(
  event: AcceptedEvent,
  reason: string | undefined,
  { scrub, storeMessage }: JudgePorts,
): Promise<string | Failure> {
  const { session, payload, receivedAtMs } = event;
  const notStored = (cause: string): Failure => failed("not_stored", `${cause} The message went on to the agent.`);
  const label = (text: string | undefined): string | undefined => text && scrubbedExcerpt(text, LABEL_CHARS, scrub);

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
    excerpt: label(payload.string("subject") ?? event.plan.format.excerpt(payload)),
    reason: label(reason),
    payloadBytes,
    // A message is kept until somebody deletes it, which may be long after its secrets are forgotten.
    payload: scrub(payload.text, MAX_STORED_MESSAGE_BYTES),
  };
  try {
    const id = await storeMessage(message);
    return id ?? notStored("The inbox is full: delete some stored messages.");
  } catch (error) {
    return notStored(GatewayError.from(error).message);
  }
}

function endChain(run: HookRun, effects: Effect[], hooks: Stages, { payload }: AcceptedEvent): ChainResult {
  const skip = skipped("blocked_earlier", "The pre-processor took the message.");
  const unreached = hooks.flatMap((stage, index) =>
    stage.map(({ hook }) => ({ ...skippedRun(hook, skip), stage: index + 1 })),
  );
  const verdict = { decision: "block" as const, reasons: run.message ? [run.message] : [], effects };
  return { verdict, payload, runs: [run, ...unreached], notes: [], notices: [], shadows: [] };
}

async function passToAgent(hooks: Stages, event: AcceptedEvent, context: RunContext): Promise<ChainResult> {
  const interpretation = interpret(event.payload, event.policy.config.inbound?.interpreters ?? []);
  if (!interpretation) return runChain(hooks, event.payload, context);

  const { body, names } = interpretation;
  const chain = await runChain(hooks, event.payload.with({ body }), context);
  const hinted: Effect[] =
    chain.verdict.decision === "block" ? [] : [{ name: "inbound", value: { verdict: "pass_to_agent", body } }];
  return {
    ...chain,
    verdict: { ...chain.verdict, effects: [...chain.verdict.effects, ...hinted] },
    notes: [...names.map((name) => `The interpreter "${name}" put its hint before the body.`), ...chain.notes],
  };
}
