import type { AgentEvent } from "../../../shared/core/agents/agent.ts";
import { CODEX_TOOLS } from "../../../shared/core/agents/codex/tools.ts";
import { COPILOT_TOOLS } from "../../../shared/core/agents/copilot/tools.ts";
import { degrade } from "../../../shared/core/agents/degrade.ts";
import { GEMINI_TOOLS } from "../../../shared/core/agents/gemini/tools.ts";
import { AGENTS } from "../../../shared/core/agents/index.ts";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import type { Effect } from "../../../shared/core/formats/effects.ts";
import type { EventRow } from "../../../shared/core/formats/format.ts";
import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { MAX_CALL_PARTS, MAX_STOP_BLOCKS } from "../../../shared/protocol/limits.ts";
import manifest from "../../agents/package.json" with { type: "json" };
import { code, page, table } from "./markdown.ts";

const TOOLS = { codex: CODEX_TOOLS, gemini: GEMINI_TOOLS, copilot: COPILOT_TOOLS };
const OTHERS = Object.keys(TOOLS) as (keyof typeof TOOLS)[];
const TITLES = OTHERS.map((agent) => AGENT_TITLES[agent]);
const PACKAGES = {
  "claude-code": "@anthropic-ai/claude-code",
  codex: "@openai/codex",
  gemini: "@google/gemini-cli",
  copilot: "@github/copilot",
};
const EFFECTS = ["updatedInput", "updatedToolOutput", "additionalContext", "systemMessage", "continue", "interrupt"];
const NONE = "–";

const list = (...items: string[]) => items.map((item) => `- ${item}`).join("\n");

function counterpartOf(agent: keyof typeof TOOLS, row: EventRow) {
  return [...AGENTS[agent].events.values()].find((event) =>
    [event.row, Reflect.get(event, "failureRow")].includes(row),
  );
}

/** Asks the function that degrades real verdicts. */
function fateOf(said: string, event: AgentEvent | undefined) {
  if (!event) return NONE;
  const effects = EFFECTS.includes(said) ? [{ name: said } as Effect] : [];
  const decision = effects.length === 0 ? (said as "block") : undefined;
  const { verdict, lost } = degrade({ decision, reasons: [], effects }, AGENTS[event.agent].obeys(event, {}));
  if (lost.length === 0) return "yes";
  return verdict.decision ? `as ${code(verdict.decision)}` : "no";
}

export function agentsPage() {
  const rows = [...CLAUDE_CODE_EVENTS.values()].filter((row) => OTHERS.some((agent) => counterpartOf(agent, row)));
  const events = rows.map((row) => [
    code(row.name),
    ...OTHERS.map((agent) => code(...[counterpartOf(agent, row)?.name ?? []].flat()) || NONE),
  ]);
  const answers = rows.flatMap((row) =>
    [...row.decisions.toReversed(), ...EFFECTS.filter((name) => row.effects.some((each) => each === name))].map(
      (said) => [
        code(row.name),
        code(said === "continue" ? "continue: false" : said),
        ...OTHERS.map((agent) => fateOf(said, counterpartOf(agent, row))),
      ],
    ),
  );
  const toolNames = new Set(OTHERS.flatMap((agent) => [...TOOLS[agent].values()].map((tool) => tool.as)));
  const tools = [...toolNames]
    .sort()
    .map((name) => [
      code(name),
      ...OTHERS.map(
        (agent) => code(...[...TOOLS[agent]].flatMap(([own, tool]) => (tool.as === name ? own : []))) || NONE,
      ),
    ]);
  const versions = Object.entries(PACKAGES).map(
    ([agent, name]) => `${AGENT_TITLES[agent]} ${manifest.devDependencies[name]}`,
  );

  return page(
    "What each agent can enforce",
    "A hook written for Claude Code governs Codex, Gemini CLI and Copilot CLI as well, unless its `agents` field lists " +
      "only some of `claude-code`, `codex`, `gemini` and `copilot`. Claude Code obeys all that [its events](events.md) " +
      "can carry. This page says where the others fall short.",
    `It is tested on Linux, headless, with ${versions.join(", ")}. **Cursor is not governed.**`,

    "## Calls that fire no hook",
    "No policy can see these. Use the agent's own sandbox for them.",
    table(
      ["Agent", "Not seen before it happens", "Output that no hook can redact"],
      [
        [
          "All",
          "A command that the user types after `!`. What a program or script does once it runs.",
          "The error of a tool that failed",
        ],
        ["Claude Code", "A file attached with `@`", "–"],
        [
          "Codex",
          "**What the model types into an open shell** (`write_stdin`). **A command's `workdir`**, so its relative paths " +
            "are judged as if it ran in the session's folder. Hosted web search, `tool_search`, and the JavaScript " +
            "around the calls of an `exec` script.",
          "**What a command has printed if it is still running when its call returns**",
        ],
        ["Gemini CLI", "A file attached with `@`. Its text is in the prompt, which hooks do see.", "–"],
      ],
    ),

    "## Answers",
    "An agent is never sent an answer that it would misread. Where it would ignore a question, a stop or a rewrite, it " +
      "gets a block that says why. The trace notes each change. Effects that are not listed reach only Claude Code.",
    table(["Event", "A hook says", ...TITLES], answers),
    list(
      "**`allow`** is dropped where it would do nothing, or on Copilot override the user's own `--deny-tool`.",
      "**`ask`** on Copilot is a denial in a headless run.",
      "**A rewrite** becomes a block if the agent's tool has no way to say it, as with `replace_all` on Copilot, or " +
        "with a call that names several addresses or folders.",
      "**After a tool**, Codex and Gemini take a replacement only as the reason of a block, so their model gets the " +
        "redacted text as an error. A plain block withholds the output there. Copilot, like Claude Code, shows both.",
      `**Stop** hooks can send the model back to work ${MAX_STOP_BLOCKS} times in a row. Gemini and Copilot submit ` +
        "each reason as a prompt, which `UserPromptSubmit` hooks see.",
      "**A block on `PreCompact`** ends Codex's turn.",
      "**Hookyard's own notices**, such as of a guard that failed open, go to Copilot's model with a request to pass them on.",
    ),

    "## Events",
    "`POST /v1/events/{agent}/{event}` takes an agent's own event and payload, and returns its own answer. A hook gets " +
      "Claude Code's payload, with `hookyard: {agent, event}` added. The trace keeps both. Claude Code's other events " +
      "have no counterpart.",
    table(["A hook's event", ...TITLES], events),
    list(
      "A shell command that exits with an error is a `PostToolUse`.",
      "Gemini and Copilot send no `tool_use_id` or `permission_mode`. Gemini does not mark a subagent's calls.",
      "Gemini's `PreCompress` counts only when the user asks for it.",
      "Copilot sends `PermissionRequest` for tools that are already approved too, and also takes its events' camel-case names.",
      "Copilot and Cursor also run the hooks in Claude Code's settings. Those calls get an empty answer and leave no trace.",
    ),

    "## Tools",
    "A hook gets Claude Code's tool names and fields, with absolute paths. Fields and tools that Claude Code lacks keep " +
      "their own names. A tool's output is text: in `stdout` for `Bash`, `file.content` for `Read`, a list of blocks for " +
      "MCP, and otherwise `output`.",
    table(["A hook's tool", ...TITLES], tools),
    "**Codex reads and searches through its shell.** A hook on `Read` or `Grep` does not see that, and a " +
      "[rule](rules.md) with `touches` or `reads` does.",
    `**A patch** (\`apply_patch\`, on Codex and Copilot) is judged once for each of up to ${MAX_CALL_PARTS} files. Each ` +
      "has its own trace and deliveries, and the strongest verdict holds for all. A patch in one of Codex's shell lines " +
      "is judged as `Bash` too.",
    table(
      ["The patch", "A hook gets", "Can be rewritten"],
      [
        ["Adds a file", "`Write`", "yes"],
        ["Changes one", "`Edit`, with all changes joined", "If it has one change"],
        ["Moves one", "`Edit` of the old path, and `Write` of the new", "no"],
        ["Deletes one", "`Write` with empty `content` and `deleted: true`, which meets a rule's `deletes`", "no"],
      ],
    ),
    "**An MCP tool** is `mcp__SERVER__TOOL`. Codex turns hyphens into underscores, and Copilot joins the halves with a " +
      "hyphen, so name the server in some hook's `matcher` and every hook gets it as written there. Otherwise hooks get " +
      "Codex's spelling, and on Copilot run once for each way to split the name.",
    "**Gemini's `replace`** looks in other folders for a relative path that it cannot find. Where a hook judges the call, " +
      "the path is sent back absolute, so that the file that was judged is the one that is edited.",

    "## Files",
    "`install` writes the first, and `install --managed` the second. On macOS, Claude Code's and Gemini's system " +
      "folders are `ClaudeCode` and `GeminiCli` in `/Library/Application Support`.",
    table(
      ["Agent", "A user's", "The system's"],
      [
        ["Claude Code", code("~/.claude/settings.json"), code("/etc/claude-code/managed-settings.d/hookyard.json")],
        [
          "Codex",
          "`~/.codex/hooks.json`, and their trust in `config.toml`",
          "`/etc/codex/hooks.json`, and `features.hooks` in `requirements.toml`",
        ],
        [
          "Gemini CLI",
          "`~/.gemini/extensions/hookyard/`, which also loads in an untrusted folder",
          "`/etc/gemini-cli/settings.json`, with `hooksConfig.enabled`",
        ],
        ["Copilot CLI", code("~/.copilot/hooks/hookyard.json"), code("/etc/github-copilot/policy.d/hookyard.json")],
      ],
    ),

    "## When something is down",
    'A gate is closed if one of its blocking hooks has `onFailure: "block"`, as rules do by default, or if the agent ' +
      "was installed with `--fail-closed` or `--managed`.",
    table(
      ["", "Claude Code", "Codex, Gemini CLI and Copilot CLI"],
      [
        [
          "The gateway is down",
          "The device judges. A hook that needs the gateway fails, under its `onFailure`. Feeds catch up later.",
          "The same",
        ],
        ["The device is killed", "Its supervisor restarts it, and the event waits and is judged", "The same"],
        [
          "The supervisor is killed too",
          "Until the next prompt starts both, a closed gate blocks and an open one lets calls through",
          "The event starts both, and is judged",
        ],
        ["The device cannot start", "A closed gate blocks, and an open one lets calls through", "The same"],
      ],
    ),

    "## The device's own guard",
    "Whatever the policy, the device asks the user before a tool reads Hookyard's keys, runs `hookyard`, or changes any " +
      "agent's hook settings. Codex and Gemini cannot ask, so there the call is blocked, and the user makes the change.",
  );
}
