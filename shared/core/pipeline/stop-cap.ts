import type { JsonDocument } from "../../protocol/document.ts";
import { MAX_STOP_BLOCKS } from "../../protocol/limits.ts";
import type { AgentEvent } from "../agents/agent.ts";
import type { Degraded } from "../agents/degrade.ts";
import { AGENTS } from "../agents/index.ts";
import { isStop } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import type { AcceptedEvent } from "./event.ts";
import type { SessionState } from "./session-state.ts";

const CAPPED = `Hooks have kept the agent from stopping ${MAX_STOP_BLOCKS} times in a row, so it may stop now.`;
const UNCOUNTED = "A hook's block could not be counted, so the agent may stop.";

/** The names of a session's counts, besides one for each subagent. */
const OWN_BLOCKS = "blocks";
const REASONS_DUE_AS_PROMPTS = "reasons due";

/** Counts how often in a row hooks have sent a model back to work, for clients that would let that go on for ever. */
export class StopCap {
  private constructor(
    private readonly source: AgentEvent,
    private readonly state: SessionState,
    private readonly key: string,
    private readonly blocks: number | undefined,
  ) {}

  /** Nothing unless hooks could keep the model working on this event. A user's prompt starts the count anew. */
  static async of(event: AcceptedEvent, state: SessionState): Promise<StopCap | undefined> {
    const { source, payload, policy, deviceHooks } = event;
    const canBeBlocked = ({ canLoop, row }: AgentEvent): boolean =>
      canLoop === true && policy.planFor(row, deviceHooks).active.some(({ hook }) => hook.mode === "blocking");
    const subagent = payload.string("agent_id");

    if (canBeBlocked(source)) {
      const key = subagent ? `${OWN_BLOCKS} of ${subagent.slice(0, 200)}` : OWN_BLOCKS;
      return new StopCap(source, state, key, await state.count(key));
    }
    const isPrompt = source.row.takesHeldResults && !subagent;
    if (isPrompt && [...AGENTS[source.agent].events.values()].some(canBeBlocked) && (await state.count(OWN_BLOCKS))) {
      await state.setCount((await state.count(REASONS_DUE_AS_PROMPTS)) === 0 ? OWN_BLOCKS : REASONS_DUE_AS_PROMPTS, 0);
    }
    return undefined;
  }

  /** Hooks rely on this flag to end their own loops, and not every client keeps it set. */
  marked(payload: JsonDocument): JsonDocument {
    return this.blocks ? payload.with({ stop_hook_active: true }) : payload;
  }

  /** A block that cannot be counted is not sent either. */
  async apply(verdict: Verdict): Promise<Degraded> {
    const { state, key, blocks } = this;
    const effects = verdict.effects.filter(({ name }) => name !== "additionalContext");
    const goesOn = (verdict.decision === "block" || effects.length < verdict.effects.length) && !effects.some(isStop);
    const isCapped = blocks !== undefined && blocks >= MAX_STOP_BLOCKS;
    if (goesOn && blocks !== undefined && !isCapped && (await this.#count(blocks + 1))) return { verdict, lost: [] };

    if (blocks) await state.setCount(key, 0);
    if (!goesOn) return { verdict, lost: [] };
    const note = isCapped ? CAPPED : UNCOUNTED;
    return { verdict: { reasons: [], effects: [...effects, { name: "systemMessage", value: note }] }, lost: [note] };
  }

  async #count(blocks: number): Promise<boolean> {
    const { source, state, key } = this;
    if (source.submitsReason && !(await state.setCount(REASONS_DUE_AS_PROMPTS, 1))) return false;
    return state.setCount(key, blocks);
  }
}
