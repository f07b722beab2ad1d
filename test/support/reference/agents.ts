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

const UNSEEN = [
  [
    "All",
    "A command that the user types after `!`. What a program does once it runs.",
    "The error of a tool that failed",
  ],
  ["Claude Code, Gemini CLI", "A file attached with `@`", NONE],
  [
    "Codex",
    "What the model types into an open shell (`write_stdin`). A command's `workdir`. Hosted web search, " +
      "`tool_search`, and the JavaScript around the calls of an `exec` script.",
    "What a command has printed if it is still running when its call returns",
  ],
  ["Cursor", "Everything: it is not governed", "All"],
];

const OUTAGES = [
  ["The gateway is down", "The device judges. A hook that needs the gateway fails, under its `onFailure`.", "The same"],
  ["The device is killed", "Its supervisor restarts it, and the event is judged", "The same"],
  [
    "Its supervisor is killed too",
    "As below, until the next prompt starts both",
    "The event starts both, and is judged",
  ],
  ["The device cannot start", "A closed gate blocks, and an open one lets calls through", "The same"],
];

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
    "Agents",
    `Tested with ${versions.join(", ")}. [Differences from each client](differences.md) explains these tables.`,
    "## Calls that fire no hook",
    table(["Agent", "Not seen before it happens", "Output that no hook can redact"], UNSEEN),
    "## Answers",
    table(["Event", "A hook says", ...TITLES], answers),
    "## Events",
    table(["A hook's event", ...TITLES], events),
    "## Tools",
    table(["A hook's tool", ...TITLES], tools),
    "## When something is down",
    'A gate is closed if a blocking hook on it has `onFailure: "block"`, as rules do, or with `install --fail-closed`.',
    table(["What happens", "Claude Code", TITLES.join(", ")], OUTAGES),
  );
}
