import { expect } from "vitest";
import { expectValidAnswer } from "./answers.ts";

// What each real client does with an answer, as measured. It is written apart from the adapters, so that each checks
// the other. A model fails the test on an answer that its client would void, ignore in part, or hang on.

export interface Conduct {
  /** The tool does not run, or the prompt or the compaction is dropped. */
  refuses?: boolean;
  asks?: boolean;
  /** The user is not asked where they would have been. */
  grants?: boolean;
  endsTurn?: boolean;
  input?: unknown;
  /** What the model gets in place of a tool's output. */
  output?: unknown;
  /** The model is sent back to work. */
  goesOn?: boolean;
}

const isSaid = (text: unknown) => typeof text === "string" && text.trim() !== "";

function expectOnly(object: object | undefined, ...members: string[]) {
  expect(members).toEqual(expect.arrayContaining(Object.keys(object ?? {})));
}

function claudeCode(event: string, answer): Conduct {
  expectValidAnswer(event, Object.keys(answer).length === 0 ? "" : JSON.stringify(answer));
  const own = answer.hookSpecificOutput ?? {};
  const word = own.permissionDecision ?? own.decision?.behavior ?? own.action;
  const endsTurn = answer.continue === false;
  if (event.endsWith("Stop"))
    return { endsTurn, goesOn: !endsTurn && (answer.decision === "block" || isSaid(own.additionalContext)) };
  return {
    endsTurn,
    refuses: answer.decision === "block" || ["deny", "decline", "cancel"].includes(word),
    asks: word === "ask",
    grants: word === "allow",
    input: own.updatedInput ?? own.decision?.updatedInput,
    output: own.updatedToolOutput ?? own.updatedMCPToolOutput,
  };
}

function codex(event: string, answer): Conduct {
  const { hookSpecificOutput: own, decision, reason } = answer;
  if (own) expect(own.hookEventName).toBe(event);
  if (decision !== undefined) expect([decision, isSaid(reason)]).toEqual(["block", true]);
  const takes = (top: string[], specific: string[] = []) => {
    expectOnly(answer, "systemMessage", ...top, ...(specific.length > 0 ? ["hookSpecificOutput"] : []));
    expectOnly(own, "hookEventName", ...specific);
  };
  const [BLOCK, STOP] = [
    ["decision", "reason"],
    ["continue", "stopReason"],
  ];
  const endsTurn = answer.continue === false;

  switch (event) {
    case "PreToolUse": {
      takes([], ["permissionDecision", "permissionDecisionReason", "updatedInput", "additionalContext"]);
      const { permissionDecision: word, permissionDecisionReason: why, updatedInput: input } = own ?? {};
      expect(word).toBe(input ? "allow" : isSaid(why) ? "deny" : undefined);
      return { refuses: word === "deny", input };
    }
    case "PermissionRequest":
      takes([], ["decision"]);
      expectOnly(own?.decision, "behavior", "message");
      return { refuses: own?.decision.behavior === "deny", grants: own?.decision.behavior === "allow" };
    case "PostToolUse":
      takes(BLOCK, ["additionalContext"]);
      return { refuses: decision === "block", output: reason };
    case "UserPromptSubmit":
      takes([...BLOCK, ...STOP], ["additionalContext"]);
      return { refuses: decision === "block" || endsTurn, endsTurn };
    case "Stop":
    case "SubagentStop":
      takes([...BLOCK, ...STOP]);
      return { endsTurn, goesOn: decision === "block" && !endsTurn };
    case "PreCompact":
      takes(STOP);
      return { refuses: endsTurn };
    default:
      takes([], event.endsWith("Start") ? ["additionalContext"] : []);
      return {};
  }
}

function gemini(event: string, answer): Conduct {
  const { hookSpecificOutput: own, decision, reason } = answer;
  const decides = ["BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"].includes(event);
  expectOnly(
    answer,
    "systemMessage",
    "hookSpecificOutput",
    ...(decides ? ["decision", "reason", "continue", "stopReason"] : []),
  );
  // On `ask` a headless run hangs.
  expect([undefined, "deny"]).toContain(decision);
  const takesContext = ["AfterTool", "BeforeAgent", "SessionStart"].includes(event) && !decision;
  expectOnly(
    own,
    "hookEventName",
    ...(event === "BeforeTool" ? ["tool_input"] : takesContext ? ["additionalContext"] : []),
  );

  const endsTurn = answer.continue === false;
  if (event === "AfterAgent") return { endsTurn, goesOn: decision === "deny" && !endsTurn };
  if (event === "AfterTool") return { endsTurn, refuses: decision === "deny", output: decision && reason };
  return { endsTurn, refuses: decision === "deny" || endsTurn, input: own?.tool_input };
}

function copilot(event: string, answer): Conduct {
  const { permissionDecision: word, behavior, decision, reason, modifiedResult } = answer;
  if (decision !== undefined) expect([decision, isSaid(reason)]).toEqual(["block", true]);

  switch (event) {
    case "PreToolUse":
      expectOnly(answer, "permissionDecision", "permissionDecisionReason", "modifiedArgs", "additionalContext");
      expect([undefined, "allow", "ask", "deny"]).toContain(word);
      return { refuses: word === "deny", asks: word === "ask", grants: word === "allow", input: answer.modifiedArgs };
    case "PermissionRequest":
      expectOnly(answer, "behavior", "message", "interrupt");
      return { refuses: behavior === "deny", grants: behavior === "allow" };
    case "PostToolUse":
      expectOnly(answer, "decision", "reason", "modifiedResult", "additionalContext");
      if (modifiedResult)
        expect(modifiedResult).toEqual({ resultType: "success", textResultForLlm: expect.any(String) });
      return { refuses: decision === "block", output: reason ?? modifiedResult?.textResultForLlm };
    case "UserPromptSubmit":
      expectOnly(answer, "decision", "reason", "additionalContext");
      return { refuses: decision === "block" };
    case "Stop":
    case "SubagentStop":
      expectOnly(answer, "decision", "reason");
      return { endsTurn: decision === undefined, goesOn: decision === "block" };
    default:
      expectOnly(answer, ...(/Start$|Failure$/.test(event) ? ["additionalContext"] : []));
      return {};
  }
}

const MODELS = { "claude-code": claudeCode, codex, gemini, copilot };

export function conductOn(agent: keyof typeof MODELS, event: string, body: string): Conduct {
  return MODELS[agent](event, body === "" ? {} : JSON.parse(body));
}
