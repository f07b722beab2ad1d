import { basename, dirname } from "node:path";
import { decode } from "@jridgewell/sourcemap-codec";
import { type BuildFailure, build, type Message, type Metafile, type Plugin } from "esbuild";
import { type Origin, withLineTable } from "../../../shared/core/handlers/code/line-table.ts";
import { fitsSourceLimit, MAX_SOURCE_BYTES } from "../../../shared/protocol/code.ts";
import { readInput } from "../input.ts";

const MAX_ERRORS = 5;
const MAX_PARTS = 3;

/** `hookyard/hook` holds only types, so a hook can import it where the package is not installed. */
const HOOK_TYPES: Plugin = {
  name: "hook-types",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^hookyard(-client)?\/hook$/ }, ({ path }) => ({ path, namespace: "types" }));
    onLoad({ filter: /^/, namespace: "types" }, () => ({ contents: "export {}" }));
  },
};

/** A JavaScript or TypeScript file and all that it imports, as the source of a code hook. */
export async function bundleHook(file: string): Promise<string> {
  const written = (await readInput(file)).toString();
  if (written.includes("\0")) throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);

  const { source, metafile } = await bundle(file, false);
  const inputs = Object.values(metafile.inputs);
  // What needs no bundling keeps its comments and layout, for whoever reads it in the console.
  const isPlain = /\.m?js$/.test(file) && inputs.length === 1 && inputs[0]?.format !== "cjs";
  const readable = isPlain
    ? withLineTable(written, [{ line: 1, column: 1, file: basename(file), fileLine: 1 }])
    : source;
  if (fitsSourceLimit(readable)) return readable;

  const minified = await bundle(file, true);
  if (fitsSourceLimit(minified.source)) return minified.source;
  throw new Error(
    `${file} and its imports come to ${kib(Buffer.byteLength(minified.source))} minified. ` +
      `The limit is ${kib(MAX_SOURCE_BYTES)}. The largest parts: ${largestParts(minified.metafile).join(", ")}.`,
  );
}

function largestParts({ outputs }: Metafile): string[] {
  const sizes = new Map<string, number>();
  for (const [file, { bytesInOutput }] of Object.values(outputs).flatMap(({ inputs }) => Object.entries(inputs))) {
    const part = libraryOf(file) ?? file;
    sizes.set(part, (sizes.get(part) ?? 0) + bytesInOutput);
  }
  return [...sizes]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_PARTS)
    .map(([part, bytes]) => `${part} (${kib(bytes)})`);
}

function kib(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}

function libraryOf(file: string): string | undefined {
  return /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1];
}

async function bundle(file: string, minify: boolean): Promise<{ source: string; metafile: Metafile }> {
  const { outputFiles, metafile } = await build({
    entryPoints: [file],
    absWorkingDir: dirname(file),
    outfile: "hook.js",
    write: false,
    bundle: true,
    minify,
    format: "esm",
    target: "es2023",
    platform: "neutral",
    mainFields: ["browser", "module", "main"],
    conditions: ["worker", "browser"],
    sourcemap: "external",
    sourcesContent: false,
    metafile: true,
    logLevel: "silent",
    plugins: [HOOK_TYPES],
  }).catch((failure: Error & Partial<BuildFailure>) => {
    throw failure.errors ? new Error(failure.errors.slice(0, MAX_ERRORS).map(describe).join("\n")) : failure;
  });

  const output = (suffix: string): string => outputFiles.find(({ path }) => path.endsWith(suffix))?.text ?? "";
  return { source: withLineTable(output(".js"), originsIn(output(".js.map"))), metafile };
}

function describe({ location, text, notes }: Message): string {
  const isNodeModule = notes.some((note) => note.text.includes("built into node"));
  const advice = isNodeModule ? ". A code hook has no files, network or Node modules." : "";
  return `${location ? `${location.file}:${location.line}: ` : ""}${text}${advice}`;
}

/** A source map would be half as large as the code. We keep the lines of the user's own files, and libraries' names. */
function originsIn(sourceMap: string): Origin[] {
  const { sources, mappings }: { sources: string[]; mappings: string } = JSON.parse(sourceMap);
  return decode(mappings).flatMap((segments, line) =>
    segments.flatMap(([column, source, sourceLine]) => {
      if (source === undefined || sourceLine === undefined) return [];
      const file = sources[source] ?? "";
      const library = libraryOf(file);
      return { line: line + 1, column: column + 1, file: library ?? file, fileLine: library ? 0 : sourceLine + 1 };
    }),
  );
}
