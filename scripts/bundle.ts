import { rm, writeFile } from "node:fs/promises";
import { builtinModules } from "node:module";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Metafile } from "esbuild";
import { MANIFEST_FILE } from "../client/serve/manifest.ts";
import { buildConsole } from "../workers/console/build.ts";
import { copyMiniflare } from "./copy-miniflare.ts";
import { manifestOf } from "./manifest.ts";
import { buildSandbox } from "./sandbox.ts";
import { ROOT, readWranglerConfigs } from "./wrangler-config.ts";

export const DIST = join(ROOT, "dist");

export const SDK_ENTRIES = {
  agent: "client/sdk/agent/index.ts",
  "ai-sdk": "client/sdk/ai-sdk/index.ts",
  "openai-agents": "client/sdk/openai-agents/index.ts",
  device: "client/sdk/device/index.ts",
  hook: "client/sdk/hook/index.ts",
};

/** An adapter must use the copy that its user's agent does. */
const FRAMEWORKS = ["ai", "@openai/agents"];

const COMMON = {
  absWorkingDir: ROOT,
  bundle: true,
  format: "esm",
  // What is imported on first use becomes a file of its own, and what several entries share is written once.
  splitting: true,
  metafile: true,
  logLevel: "warning",
} as const satisfies BuildOptions;

/** Writes everything in `dist` that runs, and returns the paths of the sources that went in. */
export async function bundle(): Promise<string[]> {
  await rm(DIST, { recursive: true, force: true });
  const sandbox = await buildSandbox();
  const metafiles = await Promise.all([
    bundleClient({ cli: "client/cli/main.ts", ...SDK_ENTRIES }, "chunks"),
    // Every session waits for the forwarder. Sharing chunks with the CLI would spread it over a dozen files.
    bundleClient({ "hookyard-forwarder": "client/agents/forwarder/main.ts" }, "chunks/forwarder"),
    // It stays in memory all day, so it loads nothing of the CLI.
    bundleClient({ "hookyard-device": "client/device/installed/main.ts" }, "chunks/device"),
    // `install` copies this one file, so it can share nothing.
    bundleClient({ "hookyard-launcher": "client/agents/forwarder/launcher.ts" }, "chunks/launcher"),
    buildConsole().then(bundleWorkers),
    bundleLocal(),
  ]);
  return [await copyMiniflare(), sandbox, ...metafiles.flatMap(({ inputs }) => Object.keys(inputs))];
}

async function bundleClient(entryPoints: Record<string, string>, chunkFolder: string): Promise<Metafile> {
  const { metafile } = await build({
    ...COMMON,
    entryPoints,
    outdir: DIST,
    chunkNames: `${chunkFolder}/[name]-[hash]`,
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // The other libraries load several times faster from a bundle. These are CommonJS that requires Node's modules.
    external: ["commander", "esbuild", "node-sqlite3-wasm", "ws", ...FRAMEWORKS],
  });
  return metafile;
}

async function bundleWorkers(): Promise<Metafile> {
  const configs = readWranglerConfigs();
  const { metafile } = await build({
    ...COMMON,
    entryPoints: Object.fromEntries(configs.map(({ name, main }) => [name, main])),
    outdir: join(DIST, "workers"),
    // Miniflare's start-up time grows with the Workers' size. Names stay, so that a stack trace can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: "none",
    // As wrangler resolves and loads.
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*", ...builtinModules],
    loader: { ".txt": "text", ".html": "text", ".sql": "text", ".wasm": "copy" },
    // A device reads the same file, by the name that package.json gives it.
    assetNames: "[name]",
    define: { "process.env.NODE_ENV": '"production"', "navigator.userAgent": '"Cloudflare-Workers"' },
  });

  const manifest = configs.map((config) => manifestOf(config, modulesOf(`dist/workers/${config.name}.js`, metafile)));
  await writeFile(join(DIST, "workers", MANIFEST_FILE), JSON.stringify(manifest));
  return metafile;
}

/** What only the local launcher adds. These share no chunk, because it also adds them to wrangler's bundles. */
async function bundleLocal(): Promise<Metafile> {
  const { metafile } = await build({
    ...COMMON,
    splitting: false,
    entryPoints: ["workers/local/draining.ts", "workers/local/bridge.ts"],
    outdir: join(DIST, "workers"),
  });
  return metafile;
}

/** The entry, then every file that it can import. */
function modulesOf(entry: string, { outputs }: Metafile): string[] {
  const reached = new Set([entry]);
  for (const file of reached) {
    for (const { path, external } of outputs[file]?.imports ?? []) if (!external) reached.add(path);
  }
  return [...reached].map((path) => basename(path));
}
