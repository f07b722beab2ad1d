import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { BUILT_MINIFLARE_DIR } from "../client/serve/manifest.ts";
import { patchMiniflare } from "../client/serve/miniflare/patch.ts";
import { readPackage } from "./packages.ts";
import { ROOT } from "./wrangler-config.ts";

/**
 * As a dependency, Miniflare would bring the old workerd, undici, ws and sharp that it pins, and our `overrides` do
 * not reach whoever installs the package. A copy uses our versions, and never loads sharp. Returns the source's path.
 */
export async function copyMiniflare(): Promise<string> {
  const dir = join(ROOT, "node_modules/miniflare");
  const source = join(dir, "dist/src/index.js");
  const filter = (path: string): boolean => !path.endsWith(".map");
  await cp(join(dir, "dist/src/workers"), join(BUILT_MINIFLARE_DIR, "workers"), { recursive: true, filter });
  const patched = patchMiniflare(readPackage(dir).version, await readFile(source, "utf8"));
  await writeFile(join(BUILT_MINIFLARE_DIR, "index.cjs"), patched);
  return source;
}
