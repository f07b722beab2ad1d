import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type CliOptions, runCli } from "./cli.ts";
import { scratchDir } from "./scratch.ts";
import type { TestTenant } from "./tenant.ts";

/** The command of a program that stands in for Claude Code under `hookyard run`. */
export const STAND_IN_AGENT = [process.execPath, fileURLToPath(new URL("stand-in-agent.js", import.meta.url))];

/** The token of an invite, made in the admin's `home`, whose publisher it names. */
export async function invite(tenant: TestTenant, args = ["dev"], options?: CliOptions) {
  const { code, stdout, stderr } = await tenant.cli(["invite", ...args, "--json"], options);
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout).token as string;
}

/** The home of someone who has Claude Code. */
export function newHome(files = {}) {
  return scratchDir({ ".claude/settings.json": { model: "mine" }, ...files });
}

/** Joins with no service, and returns the home and what `--json` printed. */
export async function joinTeam({ url }: { url: string }, token: string, options: CliOptions = {}) {
  const { home = newHome() } = options;
  const joined = await runCli(["join", url, token, "--yes", "--no-service", "--json"], { ...options, home });
  if (joined.code !== 0) throw new Error(joined.stderr);
  return { home, ...JSON.parse(joined.stdout) };
}

/** Stands in for `systemctl` and `launchctl`, so that no test reaches those of the machine. */
export function standInManager(then = "") {
  const script = `#!/bin/sh\necho "$*" >>"\${0%/*}/calls"\n${then}\n`;
  const bin = scratchDir({ systemctl: script, launchctl: script });
  for (const name of ["systemctl", "launchctl"]) chmodSync(join(bin, name), 0o755);
  const log = join(bin, "calls");
  return {
    bin,
    env: { PATH: `${bin}:${process.env.PATH}` },
    calls: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
  };
}
