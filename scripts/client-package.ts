import { cpSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import whole from "../package.json";
import { ROOT } from "./wrangler-config.ts";

// The light package is this build without the gateway. It has no code of its own, so the two cannot drift apart.

const NAME = "hookyard-client";

/** The first two run a gateway. esbuild is 12 MB, and only those who write code hooks need it. zod is bundled. */
const LEFT_OUT = ["workerd", "node-sqlite3-wasm", "esbuild", "zod"];

const GATEWAY_FOLDERS = ["dist/workers", "dist/miniflare"];

const README = `# ${NAME}

Hookyard's command, device and SDKs, for laptops, CI jobs and apps. To run a gateway, or to read the manual, install
\`hookyard\`. Where the manual imports from \`hookyard/agent\`, import from \`${NAME}/agent\`, and likewise for the rest.
`;

/** Expects a finished build. */
export function writeClientPackage(dir: string): void {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  const copy = (path: string, filter?: (source: string) => boolean): void =>
    cpSync(join(ROOT, path), join(dir, path), { recursive: true, filter });

  copy("dist", (source) => !GATEWAY_FOLDERS.some((folder) => source === join(ROOT, folder)));
  for (const file of ["LICENSE", ...Object.values(whole.imports)]) copy(file);
  copyZodTypes(join(dir, "dist/types/node_modules/zod"));
  writeFileSync(join(dir, "README.md"), README);
  writeFileSync(join(dir, "package.json"), `${JSON.stringify(manifest(), null, 2)}\n`);
}

function manifest(): object {
  const { scripts: _scripts, devDependencies: _dev, overrides: _overrides, ...rest } = whole;
  return {
    ...rest,
    name: NAME,
    description: "Hookyard's command, device and SDKs, without the gateway.",
    files: ["dist"],
    dependencies: Object.fromEntries(Object.entries(whole.dependencies).filter(([name]) => !LEFT_OUT.includes(name))),
    // Any version, so that an app's own never makes the install fail.
    peerDependencies: { ...whole.peerDependencies, esbuild: "*" },
    peerDependenciesMeta: { ...whole.peerDependenciesMeta, esbuild: { optional: true } },
  };
}

/** The SDKs' types are inferred from schemas. zod's own types are a tenth of its package. */
function copyZodTypes(to: string): void {
  const from = join(ROOT, "node_modules/zod");
  const isWanted = (source: string): boolean =>
    statSync(source).isDirectory()
      ? !["src", "v3"].includes(relative(from, source))
      : /(\.d\.cts|package\.json)$/.test(source);
  cpSync(from, to, { recursive: true, filter: isWanted });
}
