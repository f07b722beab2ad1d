import type { JsonDocument } from "../../protocol/document.ts";
import { MAX_STOP_BLOCKS } from "../../protocol/limits.ts";
import type { Degraded } from "../agents/degrade.ts";
import { isStop } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import type { SessionState } from "./session-state.ts";

const CAPPED = `Hooks have kept the agent from stopping ${MAX_STOP_BLOCKS} times in a row, so it may stop now.`;

/** Counts how often in a row hooks have sent a model back to work, for clients that would let that go on for ever. */
export class StopCap {
  private constructor(
    private readonly state: SessionState,
    private readonly key: string,
    private readonly count: number | undefined,
  ) {}

  /** Each subagent has a count of its own. */
  static async load(state: SessionState, payload: JsonDocument): Promise<StopCap> {
    const key = (payload.string("agent_id") ?? "").slice(0, 200);
    return new StopCap(state, key, await state.stopBlocks(key));
  }

  /** Hooks rely on this flag to end their own loops, and not every client keeps it set. */
  marked(payload: JsonDocument): JsonDocument {
    return this.count ? payload.with({ stop_hook_active: true }) : payload;
  }

  /** A block that cannot be counted is not sent either. */
  async apply(verdict: Verdict): Promise<Degraded> {
    const effects = verdict.effects.filter(({ name }) => name !== "additionalContext");
    const goesOn = (verdict.decision === "block" || effects.length < verdict.effects.length) && !effects.some(isStop);
    const { state, key, count } = this;
    const isCapped = count !== undefined && count >= MAX_STOP_BLOCKS;
    if (goesOn && count !== undefined && !isCapped && (await state.setStopBlocks(key, count + 1)))
      return { verdict, lost: [] };

    if (count) await state.setStopBlocks(key, 0);
    if (!goesOn) return { verdict, lost: [] };
    const note = isCapped ? CAPPED : "A hook's block could not be counted, so the agent may stop.";
    return { verdict: { reasons: [], effects: [...effects, { name: "systemMessage", value: note }] }, lost: [note] };
  }
}
