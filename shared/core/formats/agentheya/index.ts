import * as z from "zod";
import type { JsonDocument } from "../../../protocol/document.ts";
import { type Hook, SEVERITIES } from "../../../protocol/hook.ts";
import { skipped } from "../../../protocol/outcome.ts";
import { patternFaults } from "../../match/faults.ts";
import { compileRegex } from "../../match/regex.ts";
import type { Filter, HookFormat, Match, Opinion } from "../format.ts";
import { firstString, payloadChecker } from "../payloads.ts";
import { boundContext, type Turn } from "./context.ts";
import { describe } from "./describe.ts";
import { conversationGuide } from "./guide.ts";
import { read } from "./read.ts";
import { rewrite } from "./rewrite.ts";

const MIN_TIMEOUT_MS = 500;
const MAX_TIMEOUT_MS = 60_000;

/** Every payload has these, so that a receiver can read them without looking first. Only the agent knows their values. */
const IDENTITY_FIELDS = ["agent_id", "agent_name", "user_id", "session_id", "power_user_id", "llm_call_id"];

const checkPayload = payloadChecker("event", {
  messages_context: z.array(z.object({ text: z.string().nullish() })).nullish(),
});

export const agentheya: HookFormat = {
  name: "agentheya",
  defaultStaging: "in-order",
  defaultOnFailure: conversationGuide.defaultOnFailure,
  defaultTimeoutMs: () => 5000,
  ignoresIdleMatcher: false,

  check({ matcher, timeoutMs = MIN_TIMEOUT_MS }) {
    const faults = patternFaults("matcher", () => patternOf(matcher));
    if (timeoutMs < MIN_TIMEOUT_MS || timeoutMs > MAX_TIMEOUT_MS) {
      faults.push({
        path: "timeoutMs",
        message: `On conversation events, use ${MIN_TIMEOUT_MS} to ${MAX_TIMEOUT_MS} ms`,
      });
    }
    return faults;
  },

  warn: ({ matcher = "" }) => patternWarnings(matcher),

  compile(hook): Filter {
    const pattern = patternOf(hook.matcher);
    const tools = new Set(hook.tools);
    return {
      selects: (tool) => (!pattern && tools.size === 0) || tools.has(tool) || pattern?.(tool) === true,
      matches: (payload) => matches(hook, payload),
      wantsFacts: false,
    };
  },

  accept(payload, row, nowMs): JsonDocument {
    checkPayload(payload, row);
    const { value } = payload;
    const context = boundContext((value.messages_context ?? []) as Turn[]);
    return payload.with({
      event: value.event === undefined ? row.name : undefined,
      ...Object.fromEntries(IDENTITY_FIELDS.filter((field) => !(field in value)).map((field) => [field, null])),
      ts: value.ts === undefined ? new Date(nowMs).toISOString() : undefined,
      messages_context: context === value.messages_context ? undefined : context,
    });
  },

  excerpt: ({ value }) => firstString(value, ["agent_response", "query", "message", "body", "error"]),

  describe,
  read,

  blockFor(failure, hook): Opinion | undefined {
    if (hook.onFailure !== "block") return undefined;
    const summary = `Hook "${hook.name}" failed, so this is blocked.`;
    // The failure's own message can quote the hook, and like a `reason` it stays in the trace.
    const shown = { code: failure.cause, message: failure.notice ? `${summary} ${failure.notice}` : summary };
    return { decision: "block", reason: `${summary} ${failure.message}`, effects: [], failure: shown };
  },

  rewrite,
};

/** Always a regular expression, except that a lone `*`, which is none, means what it looks like. */
function patternOf(matcher: string | undefined): ((tool: string) => boolean) | undefined {
  if (!matcher) return undefined;
  return matcher === "*" ? () => true : compileRegex(matcher);
}

/** What is valid in a pattern, but written as if it were something else. No tool has a comma or a space in its name. */
function patternWarnings(matcher: string): string[] {
  const outsideBrackets = matcher.replace(/\\.|\[[^\]]*\]|\{[\d,]*\}/g, "x");
  if (/[,\s](?![?*])/.test(outsideBrackets)) {
    return [
      "The pattern is a regular expression, in which a comma or a space is part of the name. Put only | between names.",
    ];
  }
  return /^\||\|\||\|$/.test(outsideBrackets)
    ? ["The pattern has a | with nothing beside it, so it selects every tool."]
    : [];
}

function matches({ agentId, minSeverity }: Hook, payload: JsonDocument): Match {
  if (agentId !== undefined && agentId !== payload.value.agent_id) {
    return skipped("agent", `The hook is for the agent "${agentId}".`);
  }
  if (minSeverity === undefined) return { kind: "match" };

  const rank = (SEVERITIES as readonly unknown[]).indexOf(payload.string("severity")?.toLowerCase());
  if (rank === -1) return { kind: "unsure", message: "The alert has no known severity, so the hook ran." };
  return rank < SEVERITIES.indexOf(minSeverity)
    ? skipped("severity", `The alert is ${SEVERITIES[rank]}, and the hook wants ${minSeverity} or above.`)
    : { kind: "match" };
}
