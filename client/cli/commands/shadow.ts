import type { Command } from "commander";
import type { ListedTrace, ShadowReport, StatsRange } from "../../../shared/protocol/activity.ts";
import { Api } from "../../base/api.ts";
import { count, JSON_OPTION, type OutputOptions, printResult, tableLines } from "../../base/output.ts";
import { duration, healthLines, localTime, shorten, subjectText } from "../format.ts";
import { rangeOption } from "../options.ts";

const NONE = 'No hook is in shadow mode. "hookyard hooks set HOOK mode=shadow" puts one there.';

export function register(program: Command): void {
  program
    .command("shadow")
    .description("show what the hooks in shadow mode would have blocked")
    .addOption(rangeOption())
    .option(...JSON_OPTION)
    .addHelpText("after", "\nWhen a hook has earned it:\n  hookyard hooks set HOOK mode=blocking")
    .action(shadow);
}

async function shadow(options: OutputOptions & { range: StatsRange }): Promise<void> {
  const { data } = await new Api().get("/v1/shadow", { query: { range: options.range } });
  const lines = data.flatMap((report) => ["", ...reportLines(report)]).slice(1);
  printResult(data, options, ...(data.length === 0 ? [NONE] : lines));
}

function reportLines(report: ShadowReport): string[] {
  const { hookId, name, event, wouldBlock, wouldAsk, wouldDefer, wouldRewrite, failures, p95Ms, recent } = report;
  const speed = p95Ms === undefined ? "" : `, p95 ${duration(p95Ms)}`;
  const reasonOf = ({ ran }: ListedTrace): string | undefined => ran.find((run) => run.hookId === hookId)?.message;
  const table = tableLines(recent, {
    trace: ({ id }) => id,
    time: ({ at }) => localTime(at),
    subject: (trace) => shorten(subjectText(trace)),
    reason: reasonOf,
  });

  const others = Object.entries({ "asked about": wouldAsk, deferred: wouldDefer, rewritten: wouldRewrite })
    .filter(([, times]) => times > 0)
    .map(([verb, times]) => `${verb} ${times}`);

  return [
    `${name} on ${event} would have blocked ${wouldBlock} of ${count(report.shadowRuns, "event")} (${count(failures, "failure")}${speed}).`,
    ...(others.length === 0 ? [] : [`It would also have ${others.join(", ")}.`]),
    ...healthLines(report.health).map((line) => `  ${line}`),
    ...(recent.length === 0 ? [] : table.map((line) => `  ${line}`)),
  ];
}
