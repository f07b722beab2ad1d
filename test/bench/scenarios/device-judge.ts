import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../../client/base/find-program.ts";
import { prepareInstalled } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { reservePort } from "../../support/ports.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import type { Bench } from "../bench.ts";
import { eventPost, httpLoad, type Post } from "../load.ts";
import type { Scenario } from "../scenario.ts";

const REASON = "Force pushes need a review.";
/** V8 takes some thousands of events to optimise what they run. */
const WARM_UP_EVENTS = 10_000;

/** Rego has no shell reader, so this does less than the rule does. */
const POLICY = `package hooks

answer := {"hookSpecificOutput": {
  "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "${REASON}",
}} if {
  input.tool_name == "Bash"
  regex.match(\`\\bgit\\s+push\\b.*--force\`, input.tool_input.command)
}
`;

/** With its decision log in a file, as the device's spool is. */
async function startOpa(bench: Bench) {
  const folder = scratchDir({ "policy.rego": POLICY });
  const opa = findProgram("opa", { cwd: folder, env: process.env });
  if (!opa) throw new Error("This needs `opa` on the PATH. It is on conda-forge.");

  const address = `127.0.0.1:${await reservePort()}`;
  const log = openSync(join(folder, "decisions.log"), "w");
  const options = [
    "--addr",
    address,
    "--skip-version-check",
    "--log-level",
    "error",
    "--set",
    "decision_logs.console=true",
  ];
  const child = spawn(opa, ["run", "--server", ...options, "policy.rego"], {
    cwd: folder,
    stdio: ["ignore", log, log],
  });
  bench.defer(() => child.kill("SIGKILL") && once(child, "exit"));

  const url = `http://${address}`;
  await until(() => fetch(`${url}/health`).catch(() => undefined), "opa");
  return { url, pids: [child.pid as number] };
}

export default {
  title: "One rule at an installed device's port, spool on, beside Open Policy Agent with its decision log",

  async setup(bench) {
    const opa = await startOpa(bench);
    const gateway = await bench.gateway();
    const tenant = await gateway.tenant();
    await tenant.hook({ matcher: "Bash", handler: { type: "rule", runs: "git push --force", reason: REASON } });
    const installed = await prepareInstalled(tenant);
    bench.defer(() => installed.stop("SIGKILL"));
    await installed.start();
    await tenant.trace(
      await installed.send("SessionStart", bash("", { hook_event_name: "SessionStart" }), {
        headers: { "hookyard-project-root": installed.owner.root, "hookyard-home": installed.home },
      }),
    );
    // A gateway is on another machine, and here its work on the uploads would take the cores from both contenders.
    await gateway.stop();

    const event = bash("git push --force");
    const device = { url: installed.url, pids: [installed.program.child.pid as number] };
    const load = (server: typeof device, post: Post, connections: number) =>
      httpLoad({ ...server, posts: [post], connections, expect: REASON });
    const toDevice = eventPost({ adminKey: installed.connection.token }, event);
    const toOpa = { path: "/v0/data/hooks/answer", body: event };
    const contenders = {
      device: load(device, toDevice, 1),
      opa: load(opa, toOpa, 1),
      "device x32": load(device, toDevice, 32),
      "opa x32": load(opa, toOpa, 32),
    };
    for (let events = 0; events < WARM_UP_EVENTS; ) events += (await contenders["device x32"].run(500)).events;
    return contenders;
  },

  ratios: [
    { metric: "p50Ms", of: "device", to: "opa", atMost: 1 },
    { metric: "perSecond", of: "device x32", to: "opa x32", atLeast: 1.5 },
  ],
} satisfies Scenario;
