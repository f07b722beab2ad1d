import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, posix, resolve } from "node:path";
import { type ImportedHook, readSettingsFile } from "../../../shared/core/import/claude-code/index.ts";
import { withUniqueNames } from "../../../shared/core/import/claude-code/names.ts";
import { optionFaults, pluginOptions, withOptions } from "../../../shared/core/import/claude-code/options.ts";
import type { HookPolicy } from "../../../shared/protocol/config.ts";
import type { Finding } from "../../../shared/protocol/errors.ts";
import { NameSchema } from "../../../shared/protocol/hook.ts";
import type { PublishedFile } from "../../../shared/protocol/publication.ts";
import type { PluginManifest } from "../../agents/conventions.ts";
import { CONVENTIONS } from "../../agents/index.ts";
import { findingLine, warn } from "../../base/output.ts";
import type { Pieces } from "../../device/published/tree.ts";
import { withBundledSources } from "../code/source-files.ts";
import { listFiles, readFiles, realPathInside } from "./folder-files.ts";
import { scriptFaults } from "./scripts.ts";

const HOOK_FILES = ["hooks/hooks.json", "hooks.json"];
const TESTS = "tests/";
/** What people keep beside their code and out of version control. Every machine can read what is published. */
const PRIVATE_FILES = [
  /^\.env(?:rc)?(?:\..*)?$/,
  /^\.(?:dev\.vars|npmrc|yarnrc\.yml|pypirc|netrc|pgpass|git-credentials|vault-token)$/,
  /^(?:id_(?:rsa|dsa|ecdsa|ed25519)|publisher-key|settings\.local\.json)$/,
];

/** A policy folder, read and checked. */
export interface PolicyFolder {
  root: string;
  name: string;
  hooks: ImportedHook[];
  policy: HookPolicy;
  warnings: Finding[];
  /** What machines get. */
  files: PublishedFile[];
  pieces: Pieces;
  /** The JSON files under `tests/`. */
  testFiles: string[];
}

/** `values` are for a plugin's options. Throws if the folder has a fault, after listing them if there are several. */
export async function readFolder(directory: string, values: Record<string, string>): Promise<PolicyFolder> {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${directory} is not a folder.`);
  const root = realpathSync(directory);
  const found = listFiles(root);
  const paths = found.map(({ path }) => path);
  const manifest = CONVENTIONS.readPluginManifest(root) ?? { file: "", hooks: [], userConfig: {} };
  const sources = hookSources(root, paths, manifest);

  const folder = { hooks: [] as ImportedHook[], policy: {}, warnings: [] as Finding[] };
  const faults: Finding[] = [];
  for (const { file, text } of sources) {
    const bundled = await withBundledSources(text, join(root, file), (source) => realPathInside(root, source));
    const read = readSettingsFile(bundled.toString());
    const inFile = <Item extends { path: string }>(item: Item): Item => ({
      ...item,
      path: `${file} ${item.path}`.trim(),
    });
    if (read.saysNothing)
      faults.push({ path: file, message: 'It has no "hooks". To publish none, write {"hooks": {}}.' });
    folder.hooks.push(...read.hooks.map(inFile));
    folder.warnings.push(...read.warnings.map(inFile));
    faults.push(...read.faults.map(inFile));
    Object.assign(folder.policy, read.policy);
  }

  const options = pluginOptions(manifest.userConfig, values);
  const hooks = withUniqueNames(folder.hooks);
  for (const hook of hooks) hook.definition = withOptions(hook.definition, options);
  const handlers = hooks.map(({ definition }) => definition.handler);

  const privateFiles = paths.filter((path) => isPrivate(path) && !path.startsWith(TESTS));
  folder.warnings.push(...privateFiles.map((path) => ({ path, message: "Not published, since it may hold secrets." })));
  // A hooks file can hold a URL or a secret that only the gateway may know.
  const withheld = new Set([...privateFiles, ...sources.map(({ file }) => file)]);
  const forMachines = found.filter(({ path }) => !path.startsWith(TESTS) && !withheld.has(path));
  const content = readFiles(root, forMachines);

  faults.push(...optionFaults(manifest.userConfig, values, handlers));
  faults.push(...hooks.flatMap((hook) => scriptFaults(hook, content)));
  refuseFaults(directory, faults);

  const testFiles = paths.filter((path) => path.startsWith(TESTS) && path.endsWith(".json"));
  return { ...folder, ...content, root, name: nameOf(manifest.name ?? basename(resolve(directory))), hooks, testFiles };
}

export function refuseFaults(subject: string, faults: Finding[]): void {
  if (faults.length === 0) return;
  warn(...faults.map(findingLine));
  throw new Error(`${subject} has ${faults.length === 1 ? "that fault" : "those faults"}.`);
}

function isPrivate(path: string): boolean {
  return PRIVATE_FILES.some((name) => name.test(posix.basename(path)));
}

function hookSources(root: string, paths: string[], manifest: PluginManifest): { file: string; text: Buffer }[] {
  const entries = manifest.hooks;
  const named = entries.filter((entry) => typeof entry === "string").map((path) => posix.normalize(path));
  const files = new Set([...HOOK_FILES.filter((file) => paths.includes(file)), ...named]);
  const sources = [
    ...Array.from(files, (file) => ({ file, text: readFileSync(realPathInside(root, file)) })),
    ...entries.flatMap((hooks) =>
      typeof hooks === "string" ? [] : { file: manifest.file, text: Buffer.from(JSON.stringify({ hooks })) },
    ),
  ];
  if (sources.length === 0) throw new Error(`${root} is not a policy folder: it has no ${HOOK_FILES.join(" or ")}.`);
  return sources;
}

function nameOf(written: string): string {
  const name = written.replace(/[^\w.:@-]+/g, "-").replace(/^\W+/, "");
  return NameSchema.safeParse(name).success ? name : "policy";
}
