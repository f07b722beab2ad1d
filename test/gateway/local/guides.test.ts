import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scripts } from "../../../package.json";
import { ROOT } from "../../../scripts/wrangler-config.ts";
import { startServe } from "../../support/gateway.ts";
import { blocksOf, followGuide } from "../../support/guides.ts";
import { scratchDir } from "../../support/scratch.ts";

/** A built checkout, as far as the commands can tell. */
function checkout() {
  const dir = scratchDir();
  for (const name of ["package.json", "examples"]) cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  symlinkSync(join(ROOT, "dist"), join(dir, "dist"));
  return dir;
}

it("README.md", async () => {
  // This run has installed and built already, and a second build would pull the files from under other tests.
  expect(blocksOf("README.md")[0].text).toBe("npm ci && npm start");
  expect(scripts.start).toMatch(/node dist\/cli\.js serve$/);
  const { home, stop } = await startServe();
  onTestFinished(stop);

  const env = { npm_config_offline: "true", npm_config_ignore_scripts: "true" };
  await followGuide("README.md", { home, cwd: checkout(), env });
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).toContain("PreToolUse");
});
