import * as z from "zod";
import { canReplay } from "../../../shared/core/backtest/replay.ts";
import { commandOf } from "../../../shared/core/policy/published.ts";
import type { Backtest } from "../../../shared/protocol/backtest.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { parseInput } from "../../../shared/protocol/errors.ts";
import { NameSchema } from "../../../shared/protocol/hook.ts";
import type { FolderResult, Publication, PublishedFile } from "../../../shared/protocol/publication.ts";
import { signerOf } from "../../../shared/protocol/publisher.ts";
import type { ConfigChange } from "../../../shared/protocol/version.ts";
import { Api } from "../../base/api.ts";
import { count, findingLine, printResult, warn } from "../../base/output.ts";
import { BEFORE_A_WRITE, downloadPublication } from "../../base/pieces.ts";
import { publisherKey } from "../../base/publisher-key.ts";
import { trustedPublishers, trustPublisher } from "../../base/trusted-publishers.ts";
import { backtestLines, runBacktest } from "../backtest.ts";
import { changeLines } from "../change-lines.ts";
import { optionValues } from "../plugin-options.ts";
import { type PolicyFolder, readFolder } from "./folder.ts";
import { ownEntry, readPublishers, requireListed, signList } from "./publishers.ts";
import { signAndUpload } from "./sign.ts";
import { type FolderOptions, testFolder, testLines, warningLines } from "./test.ts";

interface ApplyOptions extends FolderOptions {
  name?: string;
  dryRun?: boolean;
  since?: string;
}

interface FileChange {
  path: string;
  kind: "added" | "changed" | "removed";
}

/** What applying a folder would do. */
interface Plan extends FolderResult {
  name: string;
  folder: PolicyFolder;
  content: Pick<Publication, "commands" | "files">;
  /** The publication in force. */
  before: Publication | undefined;
}

export async function applyCommand(directory: string, options: ApplyOptions): Promise<void> {
  const api = new Api();
  const folder = await readFolder(directory, optionValues(options.option ?? []));
  const { name } = parseInput(z.object({ name: NameSchema }), { name: options.name ?? folder.name });
  const tests = await testFolder(folder);
  if (tests.failed > 0) {
    printResult({ name, tests }, options, ...testLines(tests));
    throw new Error("The folder's tests fail, so nothing was published.");
  }

  const plan = await planFor(api, name, folder);
  refuseLossByMistake(plan);
  const files = fileChanges(plan.before?.files ?? [], plan.content.files);
  const changes = plan.changes.flatMap(asWritten);
  const warnings = [...folder.warnings, ...plan.warnings];
  const fileLines = files.map(({ kind, path }) => `  ${kind.padEnd(7)}  file  ${path}`);
  const common = { name, changes, files, warnings, tests };

  if (options.dryRun) {
    const backtests = await backtestChanges(api, plan, options.since);
    const isSame = changes.length + files.length === 0;
    return printResult(
      { ...common, dryRun: true, backtests },
      options,
      ...testLines(tests),
      isSame ? `Applying "${name}" would change nothing.` : `Applying "${name}" would change:`,
      ...fileLines,
      ...changes.flatMap(changeLines),
      ...backtests.flatMap(({ hook, ...result }) => ["", ...backtestLines(hook, result)]),
      ...warningLines(warnings),
    );
  }

  const published = await publish(api, plan);
  const summary = `${count(folder.hooks.length, "hook")} and ${count(plan.content.files.length, "file")}`;
  printResult(
    { ...common, ...published },
    options,
    ...testLines(tests),
    published.version === plan.version
      ? `"${name}" is published as it stands, in version ${plan.version}.`
      : `Published "${name}" as version ${published.version}: ${summary}.`,
    ...changes.flatMap(({ part, kind, name: hook }) =>
      part === "hooks" && hook ? `  ${kind.padEnd(7)}  hook  ${hook}` : [],
    ),
    ...(plan.before ? fileLines : []),
    ...warningLines(warnings),
  );
}

async function planFor(api: Api, name: string, folder: PolicyFolder): Promise<Plan> {
  const { hooks, policy } = folder;
  const result = await api.put("/v1/folders/:name", {
    param: { name },
    query: { dryRun: "true" },
    json: { hooks, policy },
  });
  const commands = [...new Set(hooks.flatMap(({ definition }) => commandOf(definition) ?? []))];
  // Rules and code are whole in their hooks.
  const content = { commands, files: commands.length > 0 ? folder.files : [] };
  const before = result.replaces && (await downloadPublication(api, result.replaces.digest, BEFORE_A_WRITE));
  return { ...result, name, folder, content, before };
}

/** A hook under a mistyped event is skipped with a warning, and must not take a whole team's guard with it. */
function refuseLossByMistake({ folder, changes }: Plan): void {
  const skipped = folder.warnings.filter(({ message }) => message.startsWith("Skipped"));
  const removed = changes.find(({ part, kind }) => part === "hooks" && kind === "removed");
  if (!removed || skipped.length === 0) return;
  warn(...skipped.map(findingLine));
  throw new Error(`This would remove the hook "${removed.name}", perhaps by mistake. Mend or delete what is skipped.`);
}

async function publish(api: Api, plan: Plan): Promise<{ version: number; publisher: string; uploadedBytes: number }> {
  const { name, folder, content, before, replaces } = plan;
  const publishers = await readPublishers(api, publisherKey());
  const { tenantId, fingerprint, list } = publishers;
  requireListed(publishers);
  if (!list) await signList(api, publishers, [ownEntry(publishers)]);
  // The machine that signs need not join its own team.
  const isOwnKey = !process.env.HOOKYARD_PUBLISHER_KEY;
  if (isOwnKey && trustedPublishers(tenantId).fingerprints.length === 0) trustPublisher(tenantId, fingerprint);

  const isSigned =
    before &&
    digestOf(content) === digestOf({ commands: before.commands, files: before.files }) &&
    list?.publishers.some((each) => each.fingerprint === signerOf(before, tenantId));
  const pieces = content.files.length > 0 ? folder.pieces : undefined;
  const { digest, uploadedBytes } =
    isSigned && replaces
      ? { digest: replaces.digest, uploadedBytes: 0 }
      : await signAndUpload(api, publishers, { ...plan.next, name, ...content }, pieces);

  const json = { hooks: folder.hooks, policy: folder.policy, publication: digest };
  const { version } = await api.put("/v1/folders/:name", { param: { name }, query: {}, json });
  return { version, publisher: isSigned && replaces ? replaces.publisher : fingerprint, uploadedBytes };
}

/** Tries the rules and code that are new or changed on the stored events. A changed one is compared with what it was. */
async function backtestChanges(
  api: Api,
  plan: Plan,
  since: string | undefined,
): Promise<(Backtest & { hook: string })[]> {
  const changes = new Map(plan.changes.flatMap(asWritten).map((change) => [change.name, change]));
  const tried = plan.folder.hooks.flatMap(({ definition }) => {
    const change = changes.get(definition.name);
    if (!change || !canReplay(definition)) return [];
    if (change.kind !== "changed") return { name: definition.name, draft: definition };
    return { name: definition.name, draft: { ...withRemovals(definition, change), id: change.id } };
  });
  if (tried.length === 0) return [];
  const results = await runBacktest(api, { hooks: tried.map(({ draft }) => draft), since });
  return results.map((result, index) => ({ hook: tried[index]?.name ?? "", ...result }));
}

/** As a merge patch, in which `null` removes a field. */
function withRemovals(definition: object, { fields }: ConfigChange): Record<string, unknown> {
  const patch: Record<string, unknown> = structuredClone({ ...definition });
  for (const { path } of fields.filter(({ after }) => after === undefined)) {
    let holder = patch;
    for (const name of path.split(".")) {
      holder[name] ??= null;
      if (holder[name] === null) break;
      holder = holder[name] as typeof patch;
    }
  }
  return patch;
}

/** Without the gateway's bookkeeping. Nothing if that was all. */
function asWritten(change: ConfigChange): ConfigChange[] {
  const fields = change.fields.filter(({ path }) => !/^(?:origin|published)\./.test(path));
  return fields.length > 0 ? [{ ...change, fields }] : [];
}

function fileChanges(before: PublishedFile[], after: PublishedFile[]): FileChange[] {
  const [old, now] = [before, after].map((files) => new Map(files.map((file) => [file.path, digestOf(file)])));
  return [...new Set([...before, ...after].map(({ path }) => path))].sort().flatMap((path) => {
    const [was, is] = [old?.get(path), now?.get(path)];
    return was === is ? [] : { path, kind: !was ? "added" : is ? "changed" : "removed" };
  });
}
