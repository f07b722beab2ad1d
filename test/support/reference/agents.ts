import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/wrangler-config.ts";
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

/** What the source cannot tell is written once, on a page whose words are counted, and repeated here. */
function writtenSection(heading: string) {
  const sections = readFileSync(join(ROOT, "docs/reference/differences.md"), "utf8").split(/^(?=## )/m);
  const section = sections.find((text) => text.startsWith(`## ${heading}\n`));
  if (!section) throw new Error(`differences.md has no section "${heading}".`);
  return section.trim();
}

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
    writtenSection("Calls that fire no hook"),
    "## Answers",
    table(["Event", "A hook says", ...TITLES], answers),
    "## Events",
    table(["A hook's event", ...TITLES], events),
    "## Tools",
    table(["A hook's tool", ...TITLES], tools),
    writtenSection("When something is down"),
  );
}
