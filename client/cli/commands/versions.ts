import type { Command } from "commander";
import type { Version } from "../../../shared/protocol/version.ts";
import { Api } from "../../base/api.ts";
import { type Columns, JSON_OPTION, type OutputOptions, printResult, printTable } from "../../base/output.ts";
import { approvalLines } from "../approvals.ts";
import { changeLines } from "../change-lines.ts";
import { fieldLines, localTime } from "../format.ts";
import { integerBetween } from "../input.ts";
import { limitOption } from "../options.ts";

const COLUMNS: Columns<Version> = {
  version: ({ version }) => version,
  time: ({ at }) => localTime(at),
  key: ({ keyId, keyName }) => keyName ?? keyId,
  change: ({ summary }) => summary,
};

const versionNumber = integerBetween(0, Number.MAX_SAFE_INTEGER);

export function register(program: Command): void {
  program
    .command("versions")
    .summary("list the changes to the configuration")
    .description("list the changes to the configuration, newest first, or show one as a diff")
    .argument("[version]", "a version to show", versionNumber)
    .addOption(limitOption())
    .option(...JSON_OPTION)
    .action((version, options) => (version === undefined ? list(options) : show(version, options)));

  program
    .command("changes")
    .description("show what has changed since a version, and who changed it")
    .argument("<version>", 'a number from "hookyard versions"', versionNumber)
    .argument("[item]", "only hooks/ID, mcpServers/NAME, sources/NAME, settings, model or inbound")
    .option(...JSON_OPTION)
    .action(showChanges);

  program
    .command("rollback")
    .summary("restore an earlier version of the configuration")
    .description("restore the configuration as it stood at a version; keys and secrets stay as they are")
    .argument("<version>", 'a number from "hookyard versions"', versionNumber)
    .option("--dry-run", "show what would change, and change nothing")
    .option(...JSON_OPTION)
    .action(rollBack);
}

async function list({ limit, json }: OutputOptions & { limit: number }): Promise<void> {
  const versions = await new Api().list("/v1/versions", { max: limit });
  printTable(versions, COLUMNS, { json, empty: "The configuration has not been changed yet." });
}

async function show(version: number, options: OutputOptions): Promise<void> {
  const diff = await new Api().get("/v1/versions/:version", { param: { version: String(version) } });
  const key = diff.keyName ? `${diff.keyName} (${diff.keyId})` : diff.keyId;
  const heading = fieldLines({ Version: version, Time: localTime(diff.at), Key: key, Change: diff.summary });
  printResult(diff, options, ...heading, ...diff.changes.flatMap(changeLines));
}

async function showChanges(since: number, item: string | undefined, options: OutputOptions): Promise<void> {
  const result = await new Api().get("/v1/changes", { query: { since: String(since), item } });
  if (!result.isKnown) throw new Error(`There is no version ${since}. "hookyard versions" lists those that are kept.`);

  const authors = new Set(result.versions.map(({ keyId, keyName }) => keyName ?? keyId));
  const summary = result.changes.length === 0 ? "Nothing has changed" : `Changed by ${[...authors].join(", ")}`;
  printResult(result, options, `${summary} since version ${since}.`, ...result.changes.flatMap(changeLines));
}

async function rollBack(version: number, options: OutputOptions & { dryRun?: boolean }): Promise<void> {
  const { dryRun } = options;
  const api = new Api();
  const send = (query: { dryRun?: string; signed?: string | undefined }) =>
    api.post("/v1/versions/:version/rollback", { param: { version: String(version) }, query });
  let result = await send({ dryRun: "true" });
  if (!dryRun) {
    const needed = result.needsSigning;
    const signed = needed && (await (await import("../publish/sign.ts")).signForRollback(api, needed));
    result = await send({ signed: signed?.join() });
  }

  const done = dryRun
    ? `Rolling back to version ${version} would change:`
    : `Rolled back to version ${version}, as version ${result.version}.`;
  const summary = result.changes.length === 0 ? `The configuration is already as at version ${version}.` : done;
  const approvals = (result.awaitingApproval ?? []).flatMap((awaited) => ["", ...approvalLines(awaited)]);
  printResult(result, options, summary, ...result.changes.flatMap(changeLines), ...approvals);
}
