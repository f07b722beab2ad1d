import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { CLI } from "./cli.ts";
import { scratchDir } from "./scratch.ts";

const FIRST_RELEASE = "b568794";

/** False in a shallow clone. */
export const hasFirstRelease = spawnSync("git", ["cat-file", "-e", FIRST_RELEASE]).status === 0;

/** Builds the command as it was first released, and returns its path. */
export async function buildFirstCli() {
  const dir = scratchDir();
  const sources = execFileSync("git", ["archive", FIRST_RELEASE, "client", "shared", "package.json", "tsconfig.json"], {
    maxBuffer: 2 ** 26,
  });
  execFileSync("tar", ["-x"], { cwd: dir, input: sources });
  symlinkSync(resolve("node_modules"), join(dir, "node_modules"));

  await build({
    entryPoints: {
      cli: join(dir, "client/cli/main.ts"),
      "hookyard-forwarder": join(dir, "client/claude-code/forwarder.ts"),
    },
    outdir: join(dir, "dist"),
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    mainFields: ["module", "main"],
    external: ["commander", "miniflare", "ws"],
  });
  return join(dir, "dist/cli.js");
}

/** Puts today's build where another one is, as a package manager does. */
export function upgradeInPlace(cli: string) {
  rmSync(dirname(cli), { recursive: true });
  cpSync(dirname(CLI), dirname(cli), { recursive: true });
}
