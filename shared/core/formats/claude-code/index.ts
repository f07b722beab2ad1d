import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { patternFaults } from "../../match/faults.ts";
import type { Dialect, Filter, Opinion } from "../dialect.ts";
import { firstString, payloadChecker } from "../payloads.ts";
import { rewrittenFields } from "../replies.ts";
import { answer } from "./answer.ts";
import { compileIfRule } from "./if-rule/index.ts";
import { duplicateKey } from "./import/duplicates.ts";
import { compileMatcher } from "./matcher.ts";
import { guardMonitor } from "./monitor.ts";
import { read } from "./read.ts";
import { withheldOutput, withholdUnread } from "./withhold.ts";

const MODEL_TIMEOUTS_MS: Record<string, number> = { prompt: 30_000, agent: 60_000 };
const NO_RULE: Omit<Filter, "selects"> = { matches: () => ({ kind: "match" }), wantsFacts: false };

const checkPayload = payloadChecker("hook_event_name");

export const claudeCode: Dialect = {
  name: "claude-code",
  defaultStaging: "together",
  defaultOnFailure: "continue",
  // SessionEnd's 1.5 s is how long the client waits at exit. Its hooks are delivered after that, and may take longer.
  defaultTimeoutMs: (type, row) =>
    MODEL_TIMEOUTS_MS[type] ?? (row.name === "SessionEnd" ? 60_000 : row.callerTimeoutMs),

  check: ({ matcher, if: rule }, row) => [
    ...patternFaults("matcher", () => row.matcherTarget && compileMatcher(matcher, row)),
    ...patternFaults("if", () => rule && compileIfRule(rule)),
  ],

  compile: (hook, row) =>
    guardMonitor(row, {
      selects: row.matcherTarget ? compileMatcher(hook.matcher, row) : () => true,
      identity: identityOf(hook),
      ...(hook.if ? compileIfRule(hook.if) : NO_RULE),
    }),

  accept(payload, row): JsonDocument {
    checkPayload(payload, row);
    return payload;
  },

  excerpt: ({ value }) =>
    firstString(value.tool_input, ["command", "file_path", "url", "pattern", "query", "description"]) ??
    firstString(value, ["prompt", "message", "file_path", "task_subject", "last_assistant_message"]),

  read,

  blockFor(failure, hook, row, payload): Opinion | undefined {
    // The client refuses a model switch whose hook timed out, whatever the hook's `onFailure`.
    const timedOut = failure.cause === "timeout" || failure.cause === "deadline";
    if (hook.onFailure !== "block" && !(timedOut && row.name === "PreModelSwitch")) return undefined;

    const reason = `Hook "${hook.name}" failed, so this is blocked. ${failure.message}`;
    const notice = `[Output withheld: hook "${hook.name}" could not check it.]`;
    return {
      decision: "block",
      reason,
      effects:
        row.name === "PostToolUse" ? [{ name: "updatedToolOutput", value: withheldOutput(payload, notice) }] : [],
      trouble: { code: failure.cause, message: reason },
    };
  },

  unreadEffects: (row, start) => (row.name === "PostToolUse" ? withholdUnread(start) : []),

  rewrite: (payload, effects, row) => payload.with(rewrittenFields(effects, row.rewrites)),

  answer,
};

/** The client runs a handler once however many groups of its settings select it. Hooks made by API are all meant. */
function identityOf(hook: Hook): string | undefined {
  const { origin } = hook;
  const key = origin.kind !== "api" && duplicateKey(hook);
  return key
    ? JSON.stringify([origin.kind === "import" && origin.source, hook.mode === "shadow", hook.project, key])
    : undefined;
}
