import type { EffectName } from "../effects.ts";
import type { EventRow, Family } from "../format.ts";

/** How an event's decision is written in JSON. */
export type DecisionForm = "decision" | "permissionDecision" | "behavior" | "action";

export interface ClaudeCodeRow extends EventRow {
  form?: DecisionForm;
  /** What a prompt hook's `ok: false` does: end the turn, end it unless `continueOnBlock`, block, or nothing. */
  refusal?: "ends" | "ends-by-default" | "blocks" | "nothing";
  /** The client itself skips an http hook here, so import does too, and a forwarder has to be a command. */
  clientSkipsHttp?: true;
}

type Spec = Partial<ClaudeCodeRow> & Pick<EventRow, "summary">;

/** Effects that stand at the top of an answer. The rest go in `hookSpecificOutput`. */
export const TOP_LEVEL_EFFECTS: readonly EffectName[] = ["continue", "stopReason", "systemMessage", "terminalSequence"];

const SHOW = ["systemMessage", "terminalSequence"] as const;
const STOP = ["continue", "stopReason", ...SHOW] as const;
const CONTEXT = "additionalContext";

const TOOL: Partial<Spec> = { matcherTarget: "tool_name", filters: ["matcher", "if"] };
const BLOCKS: Partial<Spec> = { form: "decision", decisions: ["block"] };
const GATE: Partial<Spec> = { ...BLOCKS, failureBlocks: "gate" };
const PERMISSION: Partial<Spec> = { ...GATE, form: "permissionDecision", decisions: ["allow", "ask", "block"] };
const ELICITATION: Partial<Spec> = {
  ...GATE,
  form: "action",
  decisions: ["allow", "block"],
  matcherTarget: "mcp_server_name",
  effects: ["action", "content", ...SHOW],
};
const OBSERVER: Partial<Spec> = { effects: [], defaultMode: "non-blocking" };

const TABLE = {
  tool: {
    PreToolUse: {
      summary: "Before a tool runs",
      ...TOOL,
      ...PERMISSION,
      decisions: ["allow", "ask", "defer", "block"],
      effects: ["updatedInput", CONTEXT, ...STOP],
      refusal: "ends-by-default",
    },
    PostToolUse: {
      summary: "After a tool succeeded",
      ...TOOL,
      ...BLOCKS,
      blockOnlyAdvises: true,
      failureBlocks: "asked",
      effects: ["updatedToolOutput", "updatedMCPToolOutput", "classifierContext", CONTEXT, ...STOP],
      refusal: "ends-by-default",
    },
    PostToolUseFailure: {
      summary: "After a tool failed",
      ...TOOL,
      ...BLOCKS,
      blockOnlyAdvises: true,
      effects: [CONTEXT, ...SHOW],
      refusal: "blocks",
    },
    PostToolBatch: {
      summary: "After a batch of tool calls, before the model sees the results",
      ...BLOCKS,
      failureBlocks: "asked",
      effects: [CONTEXT, ...STOP],
      refusal: "ends",
    },
    PermissionRequest: {
      summary: "While the user is asked for permission",
      ...TOOL,
      ...GATE,
      form: "behavior",
      decisions: ["allow", "block"],
      effects: ["updatedInput", "updatedPermissions", "interrupt", ...SHOW],
      refusal: "nothing",
      refusesHandlers: ["agent"],
    },
    PermissionDenied: {
      summary: "After auto mode denied a tool",
      ...TOOL,
      effects: ["retry", ...SHOW],
      refusal: "nothing",
    },
    PreSkillShellCommand: { summary: "Before a skill's inline command runs", ...TOOL, ...PERMISSION, effects: STOP },
    Elicitation: { summary: "When an MCP server asks the user for input", ...ELICITATION },
    ElicitationResult: { summary: "Before the user's input returns to an MCP server", ...ELICITATION },
  },
  turn: {
    UserPromptSubmit: {
      summary: "When the user submits a prompt",
      ...GATE,
      effects: [CONTEXT, "sessionTitle", "suppressOriginalPrompt", ...STOP],
      stdoutIs: CONTEXT,
      refusal: "ends",
      takesHeldResults: true,
      callerTimeoutMs: 30_000,
    },
    UserPromptExpansion: {
      summary: "When a slash command expands",
      ...GATE,
      matcherTarget: "command_name",
      effects: [CONTEXT, "suppressOriginalPrompt", ...STOP],
      stdoutIs: CONTEXT,
      refusal: "ends",
    },
    MessageDisplay: { summary: "Before text is shown", effects: ["displayContent"], callerTimeoutMs: 10_000 },
    Stop: {
      summary: "When the model would end its turn",
      ...BLOCKS,
      effects: [CONTEXT, ...STOP],
      refusal: "blocks",
      transcript: "session",
    },
    StopFailure: { summary: "When an API error ended the turn", ...OBSERVER, matcherTarget: "error" },
    Interrupt: { summary: "When a turn is interrupted", ...OBSERVER, matcherTarget: "source" },
  },
  team: {
    SubagentStart: { summary: "When a subagent starts", matcherTarget: "agent_type", effects: [CONTEXT, ...SHOW] },
    SubagentStop: {
      summary: "When a subagent would stop",
      ...BLOCKS,
      matcherTarget: "agent_type",
      effects: [CONTEXT, ...SHOW],
      refusal: "blocks",
      transcript: "subagent",
    },
    TaskCreated: { summary: "When a task is created", ...GATE, refusal: "blocks" },
    TaskCompleted: { summary: "When a task would be closed", ...BLOCKS, effects: STOP, refusal: "blocks" },
    TeammateIdle: { summary: "When a teammate would go idle", ...BLOCKS, effects: STOP, refusal: "ends-by-default" },
  },
  session: {
    SessionStart: {
      summary: "When a session starts, resumes or is cleared",
      matcherTarget: "source",
      effects: [CONTEXT, "initialUserMessage", "sessionTitle", "watchPaths", "reloadSkills", ...SHOW],
      stdoutIs: CONTEXT,
      beforeMcpServers: "startup",
      clientSkipsHttp: true,
    },
    SessionEnd: {
      summary: "When a session ends",
      ...OBSERVER,
      matcherTarget: "reason",
      endsSession: true,
      callerTimeoutMs: 1500,
    },
    Setup: {
      summary: "On `--init` and `--maintenance`",
      matcherTarget: "trigger",
      effects: [CONTEXT, ...SHOW],
      beforeMcpServers: true,
      clientSkipsHttp: true,
    },
    // The client adds any JSON that is not a block to the summary instructions, so there are no effects.
    PreCompact: { summary: "Before compaction", ...GATE, matcherTarget: "trigger", effects: [] },
    PostCompact: { summary: "After compaction", ...OBSERVER, matcherTarget: "trigger" },
    PreModelSwitch: {
      summary: "Before the model changes",
      ...PERMISSION,
      matcherTarget: "to_model",
      callerTimeoutMs: 30_000,
    },
    PostModelSwitch: {
      summary: "After the model changed",
      matcherTarget: "to_model",
      effects: [CONTEXT, ...SHOW],
      stdoutIs: CONTEXT,
      callerTimeoutMs: 30_000,
    },
    InstructionsLoaded: { summary: "When an instruction file loads", ...OBSERVER, matcherTarget: "load_reason" },
    ConfigChange: { summary: "Before a settings change applies", ...GATE, matcherTarget: "source" },
    CwdChanged: { summary: "When the working directory changed", effects: ["watchPaths", ...SHOW] },
    FileChanged: {
      summary: "When a watched file changed",
      matcherTarget: "file_path",
      effects: ["watchPaths", ...SHOW],
    },
    DirectoryAdded: { summary: "When a directory joins the session", ...OBSERVER, matcherTarget: "source" },
    WorktreeCreate: { summary: "To create a worktree", effects: ["worktreePath"], stdoutIs: "worktreePath" },
    WorktreeRemove: { summary: "To remove a worktree", effects: [], failureIsError: true },
  },
  operations: {
    Notification: {
      summary: "When the user is notified",
      ...OBSERVER,
      matcherTarget: "notification_type",
      effects: ["terminalSequence"],
    },
  },
} satisfies Record<Family, Record<string, Spec>>;

export type ClaudeCodeEvent = { [F in Family]: keyof (typeof TABLE)[F] }[Family];

function toRow(family: Family, name: string, spec: Spec): ClaudeCodeRow {
  return {
    dialect: "claude-code",
    name,
    family,
    decisions: [],
    effects: SHOW,
    failureBlocks: "never",
    modes: ["blocking", "non-blocking", "shadow"],
    defaultMode: "blocking",
    refusesHandlers: spec.refusal ? [] : ["prompt", "agent"],
    callerTimeoutMs: 600_000,
    ...spec,
    filters: [...(spec.filters ?? (spec.matcherTarget ? (["matcher"] as const) : [])), "agents"],
  };
}

export const CLAUDE_CODE_EVENTS: ReadonlyMap<string, ClaudeCodeRow> = new Map(
  Object.entries(TABLE).flatMap(([family, specs]) =>
    Object.entries<Spec>(specs).map(([name, spec]) => [name, toRow(family as Family, name, spec)]),
  ),
);
