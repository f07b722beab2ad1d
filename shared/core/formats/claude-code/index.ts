import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { patternFaults } from "../../match/faults.ts";
import { rewrittenFields } from "../effects.ts";
import type { Filter, HookFormat, Opinion } from "../format.ts";
import { firstString, payloadChecker } from "../payloads.ts";
import { forAgents } from "./agents.ts";
import { background } from "./async-result.ts";
import { describe } from "./describe.ts";
import { duplicateKey } from "./duplicate-key.ts";
import { claudeCodeGuide } from "./guide.ts";
import { compileIfRule } from "./if-rule/index.ts";
import { compileMatcher, matcherWarnings, unreachableRuleWarning } from "./matcher.ts";
import { guardMonitor } from "./monitor.ts";
import { read } from "./read.ts";
import { withinSubagent } from "./subagent.ts";
import { withheldOutput, withholdUnread } from "./withhold.ts";

const MODEL_TIMEOUTS_MS: Record<string, number> = { prompt: 30_000, agent: 60_000 };
const NO_RULE: Omit<Filter, "selects"> = { matches: () => ({ kind: "match" }), wantsFacts: false };

const checkPayload = payloadChecker("hook_event_name");

export const claudeCode: HookFormat = {
  name: "claude-code",
  defaultStaging: "together",
  defaultOnFailure: claudeCodeGuide.defaultOnFailure,
  // SessionEnd's 1.5 s is how long the client waits at exit. Its hooks are delivered after that, and may take longer.
  defaultTimeoutMs: (type, row) => MODEL_TIMEOUTS_MS[type] ?? (row.endsSession ? 60_000 : row.callerTimeoutMs),
  // The client ignores it too, and real files rely on that.
  ignoresIdleMatcher: true,

  check: ({ matcher, if: rule }, row) => [
    ...patternFaults("matcher", () => row.matcherTarget && compileMatcher(matcher, row)),
    ...patternFaults("if", () => rule && compileIfRule(rule)),
  ],

  warn: (hook, row) => [...matcherWarnings(hook.matcher, row), unreachableRuleWarning(hook, row) ?? []].flat(),

  compile: (hook, row) =>
    guardMonitor(
      row,
      forAgents(
        hook.agents,
        withinSubagent(hook.subagent, {
          selects: row.matcherTarget ? compileMatcher(hook.matcher, row) : () => true,
          identity: identityOf(hook),
          ...(hook.if ? compileIfRule(hook.if) : NO_RULE),
        }),
      ),
    ),

  accept(payload, row): JsonDocument {
    checkPayload(payload, row);
    return payload;
  },

  excerpt: ({ value }) =>
    firstString(value.tool_input, ["command", "file_path", "url", "pattern", "query", "description"]) ??
    firstString(value, ["prompt", "message", "file_path", "task_subject", "last_assistant_message"]),

  describe,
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
      failure: { code: failure.cause, message: reason },
    };
  },

  unreadEffects: (row, start) => (row.name === "PostToolUse" ? withholdUnread(start) : []),

  rewrite: (payload, effects) => payload.with(rewrittenFields(effects)),

  background,
};

/**
 * The client runs a handler once, however many groups of its settings select it. Hooks made by API are all meant to
 * run. One hook can stand for another only if it acts alike, or a guard could give way to an observer.
 */
function identityOf(hook: Hook): string | undefined {
  const { origin, handler, mode, stage = 0, once = false, onFailure, device, project, afterVerdict = false } = hook;
  const key = origin.kind !== "api" && duplicateKey(hook);
  if (!key) return undefined;

  const source = origin.kind === "import" && origin.source;
  const request = handler.type === "http" && [handler.headers, handler.allowedEnvVars, handler.secret];
  const cloud = "cloud" in handler && handler.cloud;
  return JSON.stringify([
    key,
    source,
    mode,
    stage,
    once,
    onFailure,
    device,
    project,
    afterVerdict,
    request,
    cloud,
    hook.agents,
  ]);
}
