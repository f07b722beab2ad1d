import type { JsonDocument } from "../../protocol/document.ts";
import { HEADER } from "../../protocol/headers.ts";
import { newId } from "../../protocol/ids.ts";
import { DECISIONS } from "../../protocol/outcome.ts";
import { type RawJson, writeJson } from "../../util/json/raw.ts";
import { compact } from "../../util/json/scan.ts";
import type { Translation } from "../agents/agent.ts";
import { type Degraded, degrade } from "../agents/degrade.ts";
import { textOfResponse } from "../agents/translation/output.ts";
import { type Effect, isRewrite } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import type { AcceptedEvent, JudgedPart, Judgement } from "./event.ts";
import type { Heard, Hearing } from "./hearing.ts";

// One call of an agent can be several events for hooks, as a patch is one for each file. Each of these parts has its own
// trace and deliveries, and they share one verdict.

/** An event for each part but the first, which is the event itself, with its other readings. */
export function laterParts<Event extends AcceptedEvent>(event: Event): [Event, JsonDocument[]][] {
  if (!event.translation) return [];
  const key = event.headers.get(HEADER.idempotencyKey);
  return event.translation.parts.slice(1).map(({ payload, alternatives }, index) => {
    const get = (name: string): string | null =>
      key && name === HEADER.idempotencyKey ? `${key}#${index}` : event.headers.get(name);
    return [{ ...event, payload, headers: { get }, traceId: newId("trc", event.receivedAtMs) }, alternatives];
  });
}

/** The trace of the part that decided keeps what the agent sent, and the others point to it. */
export function linkTraces(
  hearings: readonly Hearing[],
  judgements: readonly Judgement[],
  { decision }: Verdict,
  { native }: Translation,
): Pick<Judgement, "traceId" | "laterParts"> {
  const parts = hearings.map(({ event }, index) => ({ event, judgement: judgements[index] as Judgement }));
  const deciding = hearings.findIndex(({ readings }) =>
    readings.some(({ chain }) => chain.verdict.decision === decision),
  );
  const main = parts[Math.max(0, deciding)] as JudgedPart;
  const { traceId } = main.event;
  main.judgement.native = native;

  for (const [index, part] of parts.length > 1 ? parts.entries() : []) {
    const whole = part === main ? "" : ` ${traceId} has the whole call.`;
    part.judgement.notes.unshift(
      `This is part ${index + 1} of ${parts.length} of one call, which has one verdict.${whole}`,
    );
  }
  return { traceId, laterParts: parts.slice(1) };
}

/** The verdict on a whole call, with its input in the agent's terms. */
export function verdictOnCall(hearings: readonly Hearing[], translation: Translation): Degraded {
  const parts = hearings.map(({ readings }) => readings);
  const isWatched = hearings.some(({ selection }) => selection.stages.length > 0);
  const all = parts.flat();
  const verdict = strongest(all.map(({ chain }) => chain.verdict));

  const inputs = parts.map((readings) => changesTo("tool_input", readings, ({ text }) => compact(text)));
  const isRewritten = inputs.some((changes) => changes.length > 0);
  const isAgreed = inputs.every((changes) => changes.length <= 1);
  const rewritten = isRewritten && isAgreed ? translation.nativeInput(inputs.map(([input]) => input)) : undefined;
  const input = isRewritten ? rewritten : isWatched ? translation.exactInput : undefined;
  const outputs = changesTo("tool_response", all, ({ text }) => textOfResponse(JSON.parse(text)));

  const { row } = translation.source;
  const effects = verdict.effects.filter((effect) => !isRewrite(effect));
  if ((isRewritten && !input) || outputs.length > 1) {
    // The rewrite cannot be applied, so it is treated like one that the client would ignore.
    const because = "it cannot be put in the terms of this agent's tool.";
    return degrade(verdict, { decisions: row.decisions, effects: effects.map(({ name }) => name), because });
  }
  const rewrites: Effect[] = outputs.map((value) => ({ name: "updatedToolOutput", value }));
  if (input && row.effects.includes("updatedInput")) rewrites.push({ name: "updatedInput", value: input });
  return { verdict: { ...verdict, effects: [...effects, ...rewrites] }, lost: [] };
}

/** A call is allowed only if all of it is. */
function strongest(verdicts: readonly Verdict[]): Verdict {
  const found = DECISIONS.findLast((candidate) => verdicts.some(({ decision }) => decision === candidate));
  const decision = found === "allow" && verdicts.some((each) => each.decision !== found) ? undefined : found;
  const deciding = decision ? verdicts.filter((each) => each.decision === decision) : [];
  const effects = verdicts.flatMap((each) => each.effects);
  return {
    decision,
    reasons: [...new Set(deciding.flatMap(({ reasons }) => reasons))],
    effects: [...new Map(effects.map((effect) => [writeJson(effect), effect])).values()],
    failure: deciding.every(({ failure }) => failure) ? deciding[0]?.failure : undefined,
  };
}

/** The different values that hooks left in a field, apart from the one that they were shown. */
function changesTo(field: string, readings: readonly Heard[], meaningOf: (value: RawJson) => string): RawJson[] {
  const changes = new Map<string, RawJson>();
  for (const { shown, chain } of readings) {
    const after = chain.payload === shown ? undefined : chain.payload.member(field);
    const before = after && shown.member(field);
    if (after && (!before || meaningOf(after) !== meaningOf(before))) changes.set(meaningOf(after), after);
  }
  return [...changes.values()];
}
