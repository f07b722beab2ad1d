import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scripts } from "../../package.json";
import { CLI, runCli } from "../support/cli.ts";
import { isRunning, sharedGateway, startServe } from "../support/gateway.ts";
import { blocksOf, builtCheckout, followGuide } from "../support/guides.ts";
import { reservePort } from "../support/ports.ts";
import { scratchDir } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

const SETTINGS = '{ "theme": "dark" }\n';

/** The home of a machine with Claude Code, on which `hookyard serve` runs. */
async function machine() {
  const { home, stop } = await startServe({ home: scratchDir({ ".claude/settings.json": SETTINGS }) });
  onTestFinished(stop);
  return home;
}

/** A person is slower than the batch that stores a trace. Showing one waits for it. */
function sendAndWait(file) {
  const send = `hookyard send ${file}`;
  return {
    [send]: `${send} > sent && cat sent && hookyard traces TRACE_ID > shown`,
    TRACE_ID: "$(grep -om1 'trc_[0-9a-f]*' sent)",
  };
}

it("README.md", async () => {
  // This run has installed and built already, and a second build would pull the files from under other tests.
  expect(blocksOf("README.md")[0].text).toBe("npm ci && npm start");
  expect(scripts.start).toMatch(/node dist\/cli\.js serve$/);
  const home = await machine();

  await followGuide("README.md", { home, ...builtCheckout() });
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).toContain("PreToolUse");
});

it("protect-my-machine.md", async () => {
  const home = await machine();
  await followGuide("docs/guides/protect-my-machine.md", { home, replace: sendAndWait("event.json") });
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).toBe(SETTINGS);
});

it("write-a-hook.md", async () => {
  const home = await machine();
  expect(await runCli(["install", "claude-code"], { home })).toMatchObject({ code: 0 });
  const replace = {
    ...sendAndWait("publish.json"),
    "hookyard device trust": "echo y | hookyard device trust",
    VERSION: "3",
  };
  await followGuide("docs/guides/write-a-hook.md", { home, replace });
});

it("operations.md", async () => {
  const tenant = await sharedGateway().tenant();
  await tenant.trace(await tenant.send("PreToolUse"));
  const home = scratchDir();
  await followGuide("docs/reference/operations.md", { home, cwd: home, env: tenant.env });
  expect(JSON.parse(readFileSync(join(home, "last-month.ndjson"), "utf8"))).toMatchObject({ event: "PreToolUse" });
});

/** Stands in for systemd: it runs the saved unit's command, and returns once that listens or has ended. */
const SYSTEMCTL = `#!/bin/sh
case $2 in
  stop) kill $(cat pid); while ps -o stat= -p $(cat pid) | grep -qv Z; do sleep 0.05; done ;;
  *) : > log; $(sed -n 's/^ExecStart=//p' .config/systemd/user/hookyard.service) >> log 2>&1 & echo $! > pid
     until grep -q listening log; do ps -o stat= -p $! | grep -qv Z || { cat log; exit 1; }; sleep 0.05; done ;;
esac
`;

it("host-a-gateway.md", async () => {
  const home = scratchDir({ systemd: SYSTEMCTL });
  chmodSync(join(home, "systemd"), 0o755);
  onTestFinished(async () => {
    const pid = Number(readFileSync(join(home, "pid"), "utf8"));
    if (isRunning(pid)) process.kill(pid);
    await until(() => !isRunning(pid), "the gateway to stop");
  });

  const replace = {
    "/usr/local/bin/hookyard": `${process.execPath} ${CLI}`,
    8787: String(await reservePort()),
    systemctl: "./systemd",
    loginctl: "true",
  };
  await followGuide("docs/guides/host-a-gateway.md", { home, cwd: home, replace });
});
