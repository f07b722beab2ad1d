import type { Command } from "commander";
import type { Backtest, TrialRequest } from "../../../shared/protocol/backtest.ts";
import { Api } from "../../base/api.ts";
import { JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";
import { backtestLines, runBacktest } from "../backtest.ts";
import { withBundledSource } from "../code/source-files.ts";
import { blockLines, fieldLines } from "../format.ts";
import { readInput } from "../input.ts";
import { moment, patchOf, pick } from "../options.ts";

type TryOptions = OutputOptions & Pick<TrialRequest, "trace" | "projectRoot" | "home"> & { payload?: string };

const HOOK = ["<hook...>", "a saved hook's name or id, FIELD=VALUE for a new one, or both for a change"] as const;

const EXAMPLES = `
Examples:
  hookyard backtest starter/git-force-push --since 7d
  hookyard backtest no-publish handler.runs="pnpm publish"
  hookyard backtest event=PreToolUse handler.type=code handler.source=@guard.ts`;

export function register(program: Command): void {
  program
    .command("backtest")
    .summary("run a rule or code hook over past events")
    .description("show what a rule or code hook would have done to the stored events; nothing is called or saved")
    .argument(...HOOK)
    .option("--since <time>", "from this age or time, such as 7d or 2026-04-01T09:30 (default: all)", moment)
    .option(...JSON_OPTION)
    .addHelpText("after", EXAMPLES)
    .action(backtest);

  program
    .command("try")
    .summary("run a rule or code hook on one event")
    .description("show what a rule or code hook makes of one event; nothing is called or saved")
    .argument(...HOOK)
    .option("--payload <file>", "the event's JSON, or - for standard input")
    .option("--trace <id>", "a stored event, in place of --payload")
    .option("--project-root <dir>", "the session's project root")
    .option("--home <dir>", "the session's home directory")
    .option(...JSON_OPTION)
    .action(tryOnce);
}

async function backtest(words: string[], { since, ...options }: OutputOptions & { since?: string }): Promise<void> {
  const api = new Api();
  const { name, hook } = await draftOf(api, words);
  const [result] = (await runBacktest(api, { hooks: [hook], since })) as [Backtest];
  printResult(result, options, ...backtestLines(name, result));
}

async function tryOnce(words: string[], { json, payload: file, ...where }: TryOptions): Promise<void> {
  if ((file === undefined) === (where.trace === undefined))
    throw new Error("Give the event with either --payload FILE or --trace ID.");
  const api = new Api();
  const { hook } = await draftOf(api, words);
  const payload = file && String(await readInput(file));
  const trial = await api.post("/v1/try", { json: { hook, payload, ...where } });

  const { outcome, cause, message, notes = [], rewrittenPayload } = trial;
  printResult(
    trial,
    { json },
    ...fieldLines({ Outcome: outcome, Failure: cause, Reason: message }),
    ...notes.map((note) => `Note: ${note}`),
    ...blockLines("Rewritten", rewrittenPayload),
  );
}

async function draftOf(api: Api, words: string[]): Promise<{ name: string; hook: Record<string, unknown> }> {
  const [first = "", ...fields] = words;
  const hooks = await api.list("/v1/hooks");
  if (first.includes("=") && !hooks.some(({ name }) => name === first)) {
    const hook = { name: "new hook", ...(await withBundledSource(patchOf(words))) };
    return { name: hook.name, hook };
  }
  const { id, name } = pick(hooks, first, "hook");
  return { name, hook: { ...(await withBundledSource(patchOf(fields))), id } };
}
