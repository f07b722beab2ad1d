import type { Command } from "commander";
import type { Backtest } from "../../../shared/protocol/backtest.ts";
import { describeException } from "../../../shared/protocol/exception-words.ts";
import { Api } from "../../base/api.ts";
import { JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";
import { letThroughLines, runBacktest } from "../backtest.ts";

export function register(program: Command): void {
  program
    .command("except")
    .summary("let through what a rule stopped")
    .description("add an exception to each rule that stopped an event, so that the same again passes")
    .argument("<trace>", "the event's trace id")
    .option("--wide", "also with further arguments, or by any command on the same file")
    .option("--dry-run", "only show the exceptions, and the stored events that they would let through")
    .option(...JSON_OPTION)
    .action(except);
}

async function except(id: string, options: OutputOptions & { wide?: boolean; dryRun?: boolean }): Promise<void> {
  const { wide, dryRun } = options;
  const api = new Api();
  const json = { scope: wide ? "wide" : "exact", dryRun } as const;
  const plan = await api.post("/v1/traces/:id/exceptions", { param: { id }, json });
  const hooks = plan.rules.map(({ hookId, except }) => ({ id: hookId, handler: { except } }));
  const results: Backtest[] = dryRun && hooks.length > 0 ? await runBacktest(api, { hooks }) : [];

  const lines = plan.rules.flatMap(({ name, added }, index) => [
    `"${name}" ${dryRun ? "would let" : "now lets"} through:`,
    ...added.map((conditions) => `  ${describeException(conditions)}`),
    ...(results[index] ? letThroughLines(results[index]) : []),
  ]);
  const rules = plan.rules.map((rule, index) => ({ ...rule, letThrough: results[index]?.letThrough }));
  printResult({ ...plan, rules }, options, ...lines, ...plan.notes);
}
