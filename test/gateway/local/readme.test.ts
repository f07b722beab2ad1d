import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scripts } from "../../../package.json";
import { ROOT } from "../../../scripts/wrangler-config.ts";
import { startServe } from "../../support/gateway.ts";
import { scratchDir } from "../../support/scratch.ts";

const blocks = readFileSync(join(ROOT, "README.md"), "utf8").matchAll(/^```\w*\n(.*?)\n```$/gms);
const [start, firstSteps, verdict, connect] = Array.from(blocks, ([, text]) => text);

/** A built checkout, as far as the commands can tell. */
function checkout() {
  const dir = scratchDir();
  for (const name of ["package.json", "examples"]) cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  symlinkSync(join(ROOT, "dist"), join(dir, "dist"));
  return dir;
}

it("reaches the README's first denial with the README's commands", async () => {
  // This run has installed and built already, and a second build would pull the files from under other tests.
  expect(start).toBe("npm ci && npm start");
  expect(scripts.start).toMatch(/node dist\/cli\.js serve$/);
  const gateway = await startServe();
  onTestFinished(gateway.stop);

  const cwd = checkout();
  const { PATH, TMPDIR } = process.env;
  const npm = { npm_config_offline: "true", npm_config_ignore_scripts: "true" };
  const env = { PATH, TMPDIR, HOME: gateway.home, ...npm };
  const shell = spawn("sh", ["-ec", `${firstSteps}\n${connect}`], { cwd, env });
  let output = "";
  for (const stream of [shell.stdout, shell.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }

  const [code] = await once(shell, "close");
  expect(code, output).toBe(0);
  expect(output).toContain(verdict);
  expect(readFileSync(join(gateway.home, ".claude/settings.json"), "utf8")).toContain("PreToolUse");
});
