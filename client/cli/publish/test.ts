import type { ChainResult } from "../../../shared/core/engine/chain.ts";
import { asRecorded } from "../../../shared/core/formats/recorded.ts";
import { count, findingLine, type OutputOptions, printResult } from "../../base/output.ts";
import { optionValues } from "../plugin-options.ts";
import { type PolicyFolder, readFolder } from "./folder.ts";
import { readCases, type TestCase } from "./test-cases.ts";
import { runsWithoutGateway, TrialMachine } from "./trial-machine.ts";

export interface FolderOptions extends OutputOptions {
  option?: string[];
}

interface CaseResult extends Pick<TestCase, "file" | "name" | "expect"> {
  verdict: string;
  reason: string | undefined;
  /** Why it did not pass. */
  failure: string | undefined;
}

export interface TestReport {
  passed: number;
  failed: number;
  cases: CaseResult[];
  /** The hooks that need a gateway. */
  hooksNotRun: string[];
  /** The JSON files under `tests/` that hold no case. */
  filesNotRead: string[];
}

export async function testCommand(directory: string, options: FolderOptions): Promise<void> {
  const folder = await readFolder(directory, optionValues(options.option ?? []));
  const report = await testFolder(folder);
  const { warnings } = folder;
  printResult({ ...report, warnings }, options, ...testLines(report), ...warningLines(warnings));
  if (report.failed > 0) process.exitCode = 1;
}

/** One case at a time, since scripts may share the folder for their data. */
export async function testFolder(folder: PolicyFolder): Promise<TestReport> {
  const { cases, others } = readCases(folder);
  const results: CaseResult[] = [];
  if (cases.length > 0) {
    const machine = new TrialMachine(folder);
    try {
      await machine.start();
      for (const each of cases) results.push(resultOf(each, await machine.judge(each.event)));
    } finally {
      machine.close();
    }
  }

  const failed = results.filter(({ failure }) => failure !== undefined).length;
  const hooksNotRun = folder.hooks.flatMap(({ definition }) =>
    runsWithoutGateway(definition.handler) ? [] : definition.name,
  );
  return { passed: results.length - failed, failed, cases: results, hooksNotRun, filesNotRead: others };
}

export function testLines({ passed, failed, cases, hooksNotRun, filesNotRead }: TestReport): string[] {
  const others = filesNotRead.map((file) => `Skipped ${file}, which has no "event" and "expect".`);
  if (cases.length === 0) return [...others, "The folder has no tests."];
  return [
    ...cases.flatMap(({ file, name, failure }) => (failure ? [`FAIL  ${file}: ${name}`, `      ${failure}`] : [])),
    ...others,
    ...hooksNotRun.map((name) => `The hook "${name}" needs a gateway, and was not run.`),
    failed > 0 ? `${failed} of ${count(cases.length, "test")} failed.` : `${count(passed, "test")} passed.`,
  ];
}

export function warningLines(warnings: PolicyFolder["warnings"]): string[] {
  return warnings.length === 0 ? [] : [`${count(warnings.length, "warning")}:`, ...warnings.map(findingLine)];
}

function resultOf({ file, name, expect, reason: wanted }: TestCase, chain: ChainResult): CaseResult {
  const { decision = "none", reasons } = asRecorded(chain.verdict);
  const [verdict, expected] = [decision, expect].map((word) => (word === "block" ? "deny" : word)) as [string, string];
  const reason = reasons.join("\n") || undefined;

  const failure = (): string | undefined => {
    // A broken guard that fails closed denies everything, and would pass every test that expects a denial.
    const broken = chain.runs.find(({ outcome }) => outcome === "failed");
    if (broken) return `The hook "${broken.hookId}" failed. ${broken.message} ${broken.stderr ?? ""}`.trim();
    if (verdict !== expected) return `Expected ${expected}, and got ${verdict}${reason ? `: ${reason}` : "."}`;
    return wanted === undefined || reason?.includes(wanted)
      ? undefined
      : `Expected "${wanted}" in the reason: ${reason ?? ""}`;
  };
  return { file, name, expect, verdict, reason, failure: failure() };
}
