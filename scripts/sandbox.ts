import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { readPackage } from "./packages.ts";
import { ROOT } from "./wrangler-config.ts";

/** The Workers import this file. It lies outside `dist`, which every build empties. */
const SANDBOX_FILE = join(ROOT, ".cache/sandbox.wasm");
const STAMP_FILE = `${SANDBOX_FILE}.inputs`;

/** Writes QuickJS with a meter in it, unless that was done from the same inputs. Returns the source's path. */
export async function buildSandbox(): Promise<string> {
  const source = createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm");
  const wasm = await readFile(source);
  const stamp = createHash("sha256")
    .update(wasm)
    .update(await readFile(join(ROOT, "scripts/meter.ts")))
    .update(readPackage(join(ROOT, "node_modules/binaryen")).version)
    .digest("hex");
  if (stamp === (await readFile(STAMP_FILE, "utf8").catch(() => undefined))) return source;

  const { meter } = await import("./meter.ts");
  await mkdir(dirname(SANDBOX_FILE), { recursive: true });
  await writeFile(SANDBOX_FILE, meter(wasm));
  await writeFile(STAMP_FILE, stamp);
  return source;
}
