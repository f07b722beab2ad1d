import { type Command, Option } from "commander";
import type { AgentName } from "../../../shared/protocol/agent.ts";
import { AGENT_NAMES } from "../../../shared/protocol/agent-names.ts";
import type { ExplainedHook, ExplainQuery } from "../../../shared/protocol/explanation.ts";
import { Api } from "../../base/api.ts";
import { type Columns, JSON_OPTION, type OutputOptions, printResult, tableLines } from "../../base/output.ts";
import { healthLines, originText } from "../format.ts";
import { readInput } from "../input.ts";

interface ExplainOptions extends ExplainQuery, OutputOptions {
  event?: string;
  agent?: AgentName;
}

const RUN_COLUMNS: Columns<ExplainedHook> = {
  // Not "stage": a hook's own field may hold any number.
  turn: ({ stage }) => (stage === undefined ? "queue" : stage + 1),
  hook: ({ name }) => name,
  type: ({ type }) => type,
  mode: ({ mode }) => mode,
  origin: ({ origin }) => originText(origin),
  notes: ({ notes = [], runs, health }) => [...(runs ? healthLines(health) : []), ...notes].join(" ") || undefined,
};

const SKIP_COLUMNS: Columns<ExplainedHook> = {
  hook: ({ name }) => name,
  origin: ({ origin }) => originText(origin),
  why: ({ message }) => message,
};

export function register(program: Command): void {
  program
    .command("explain")
    .summary("show which hooks an event would run, and why")
    .description("show which hooks an event would run, in what order, and why not the others; nothing is called")
    .argument("<file>", "the event's JSON, or - for standard input")
    .option("--event <name>", "the event's name, if the file does not give it")
    .addOption(new Option("--agent <name>", "whose event it is (default: told from the file)").choices(AGENT_NAMES))
    .option("--device <name>", "as sent from this device, with the hooks that it registered (default: this machine's)")
    .option("--project-root <dir>", "the session's project root, for path rules and project filters")
    .option("--home <dir>", "the session's home directory, for rules that start with ~")
    .option(...JSON_OPTION)
    .action(explain);
}

async function explain(file: string, { event, agent, json, ...query }: ExplainOptions): Promise<void> {
  const { readEventFile } = await import("../event-file.ts");
  const { body, ...source } = readEventFile(file, await readInput(file), { event, agent });
  const api = new Api();
  query.device ??= await (await import("../../base/device-key.ts")).ownDeviceName(api);
  const param = { dialect: source.agent, event: source.event };
  const explanation = await api.post("/v1/explain/:dialect/:event", { param, query, body });

  const { target, configVersion, hooks, notes } = explanation;
  const section = (heading: string, rows: ExplainedHook[], columns: Columns<ExplainedHook>): string[] =>
    rows.length === 0 ? [] : ["", heading, ...tableLines(rows, columns).map((line) => `  ${line}`)];
  const running = hooks.filter(({ runs }) => runs);
  const others = hooks.filter(({ runs }) => !runs);

  printResult(
    explanation,
    { json },
    `${explanation.event}${target === undefined ? "" : ` for ${target}`} would run ${running.length} of ${hooks.length} hooks under version ${configVersion}.`,
    ...section("Would run:", running, RUN_COLUMNS),
    ...section("Would not run:", others, SKIP_COLUMNS),
    ...(notes.length > 0 ? ["", ...notes] : []),
  );
}
