import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import type { Handler } from "../../../shared/protocol/handler.ts";
import { Machine } from "../../agents/support/machine.ts";
import { bash, runTurn } from "../../agents/support/session.ts";
import { command, group, install, trustAll } from "../../agents/support/setup.ts";
import { startDistance } from "../../support/distance.ts";
import { deviceIn } from "../../support/supervised.ts";
import { TestTenant } from "../../support/tenant.ts";
import { addedToPrompt, addedToStart, addedToToolCall } from "../claude-code.ts";
import { python } from "../python.ts";
import type { Scenario } from "../scenario.ts";

const ROUND_TRIP_MS = 30;

const SCRIPTS = {
  "guard.py": `import json, re, sys
if re.search(r"rm\\s+-rf", json.load(sys.stdin)["tool_input"]["command"]):
    sys.exit(2)
print(json.dumps({"systemMessage": "guarded"}))`,

  "policy.cjs": `const event = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
if (/git push.*--force/.test(event.tool_input.command)) process.exit(2);
console.log(JSON.stringify({ systemMessage: "checked" }));`,

  "audit.cjs": `const fs = require("node:fs");
const event = JSON.parse(fs.readFileSync(0, "utf8"));
fs.appendFileSync("audit.log", event.tool_input.command + "\\n");
console.log(JSON.stringify({ systemMessage: "audited" }));`,
};
/** The rest stands for the time that a real model takes, in which a device starts its next spares. */
const THREE_HOOKS = { expected: ["guarded", "checked", "audited"], restMs: 250 };

const commandsWith = (options: object) => ({
  PreToolUse: [command(`"${python()}" guard.py`, options), command("node policy.cjs", options)],
  PostToolUse: [command("node audit.cjs", options)],
});

const code = (body: string) => ({ type: "code", source: `export default ({ tool_input: { command } }) => ${body};` });
const refusing = (pattern: RegExp, word: string) =>
  code(`${pattern}.test(command) ? { decision: "block", reason: "No." } : { systemMessage: "${word}" }`);
/** Code has no files, so its audit is the trace. */
const AS_CODE = {
  PreToolUse: [refusing(/rm\s+-rf/, "guarded"), refusing(/git push.*--force/, "checked")],
  PostToolUse: [code('({ systemMessage: "audited" })')],
};

function machineWith(handlers: Record<string, object[]> = {}) {
  const hooks = Object.fromEntries(Object.entries(handlers).map(([event, each]) => [event, group(...each)]));
  const machine = new Machine({ permissions: { allow: ["Bash"] }, hooks });
  for (const [name, text] of Object.entries(SCRIPTS)) machine.project.write(name, text);
  return machine;
}

function safetyNetHook() {
  const require = createRequire(new URL("../../agents/package.json", import.meta.url));
  const manifest = require.resolve("cc-safety-net/package.json");
  return command(`node "${join(dirname(manifest), require(manifest).bin["cc-safety-net"])}" hook --coding-cli`);
}

/** The project is no repository, so the command would do nothing if it did run. */
async function checkGuards(machine: Machine) {
  const { toolResults } = await runTurn(machine, [bash("git reset --hard 2>/dev/null; echo ran")]);
  if (toolResults[0] === "ran") throw new Error("A guard let a hard reset through.");
  return machine;
}

export default {
  title: `Time that hooks add to a tool call in the real client, with the gateway ${ROUND_TRIP_MS} ms away`,

  async setup(bench) {
    const [gateway, receiver] = await Promise.all([bench.gateway(), bench.receiver()]);
    const link = await startDistance(gateway.url, { roundTripMs: ROUND_TRIP_MS });
    bench.defer(link.close);

    const installed = async (prepare: (tenant: TestTenant) => Promise<unknown>) => {
      const [machine, tenant] = [machineWith(), await gateway.tenant()];
      await prepare(tenant);
      await install(machine, new TestTenant(link.url, tenant.id, tenant.adminKey));
      bench.defer(() => deviceIn(machine.dir).stop());
      return { machine, tenant };
    };
    const withHooks = (handlers: Record<string, object[]>) =>
      installed(async (tenant) => {
        for (const [event, each] of Object.entries(handlers)) {
          for (const handler of each) await tenant.hook({ event, handler: handler as Handler });
        }
      });
    const withCommands = async (options: object) => {
      const { machine, tenant } = await withHooks(commandsWith(options));
      await trustAll(machine, tenant);
      return machine;
    };

    const [feed, pack, warm, cold, asCode, http] = await Promise.all([
      installed(async (tenant) => {
        const events = [...CLAUDE_CODE_EVENTS.keys()].filter((event) => !/Worktree|Display/.test(event));
        for (const event of events) await tenant.hook({ event, mode: "non-blocking", handler: receiver.handler });
      }),
      installed((tenant) => tenant.api.post("/v1/packs/starter")),
      withCommands({ warm: true }),
      withCommands({}),
      withHooks(AS_CODE),
      withHooks({ PreToolUse: [receiver.handler] }),
    ]);

    // The client's own cost for the forwarders, which nothing behind them can go below.
    const floor = machineWith();
    floor.write(
      ".claude/settings.json",
      feed.machine.read(".claude/settings.json").replace(/http:\/\/127[^/]+/g, receiver.url),
    );

    return {
      floor: addedToToolCall(floor),
      "feed only": addedToToolCall(feed.machine),
      "cc-safety-net": addedToToolCall(await checkGuards(machineWith({ PreToolUse: [safetyNetHook()] }))),
      "starter pack": addedToToolCall(await checkGuards(pack.machine)),
      "three native": addedToToolCall(machineWith(commandsWith({})), THREE_HOOKS),
      "three warm": addedToToolCall(warm, THREE_HOOKS),
      "three not warm": addedToToolCall(cold, THREE_HOOKS),
      "three as code": addedToToolCall(asCode.machine, THREE_HOOKS),
      "http hook": addedToToolCall(http.machine),
      "a turn with no call": addedToPrompt(feed.machine),
      "a session's start": addedToStart(feed.machine),
    };
  },

  ratios: [
    { metric: "p50Ms", of: "feed only", to: "floor", atMost: 1.3 },
    { metric: "p50Ms", of: "cc-safety-net", to: "starter pack", atLeast: 6 },
    { metric: "p50Ms", of: "three warm", to: "three native", atMost: 0.5 },
    { metric: "p50Ms", of: "three not warm", to: "three native", atMost: 1.15 },
    { metric: "p50Ms", of: "three native", to: "three as code", atLeast: 6 },
    { metric: "p50Ms", of: "http hook", to: "floor", difference: true, atMost: ROUND_TRIP_MS + 3 },
  ],
} satisfies Scenario;
