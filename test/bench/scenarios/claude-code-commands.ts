import { Machine } from "../../agents/support/machine.ts";
import { command, group, install, startDevice } from "../../agents/support/setup.ts";
import { addedToTurn } from "../claude-code.ts";
import { python } from "../python.ts";
import type { Scenario } from "../scenario.ts";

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
/** The rest stands for the time that a user and a real model take, in which a device starts its next spares. */
const TURN = { expected: ["guarded", "checked", "audited"], restMs: 400 };

const hooksWith = (options: object) => ({
  PreToolUse: group(command(`"${python()}" guard.py`, options), command("node policy.cjs", options)),
  PostToolUse: group(command("node audit.cjs", options)),
});

function machineWith(hooks: object) {
  const machine = new Machine({ permissions: { allow: ["Bash"] }, hooks });
  for (const [name, text] of Object.entries(SCRIPTS)) machine.project.write(name, text);
  return machine;
}

export default {
  title: "Time that three node and python hooks add to a turn in the real client",

  async setup(bench) {
    const gateway = await bench.gateway();
    const throughHookyard = async (options: object) => {
      const [machine, tenant] = [machineWith({}), await gateway.tenant()];
      await install(machine, tenant);
      const device = await startDevice(machine, tenant, hooksWith(options));
      bench.defer(() => device.stop());
      return addedToTurn(machine, TURN);
    };

    return {
      native: addedToTurn(machineWith(hooksWith({})), TURN),
      hookyard: await throughHookyard({}),
      "hookyard warm": await throughHookyard({ warm: true }),
    };
  },

  ratios: [
    { metric: "p50Ms", of: "native", to: "hookyard warm", atLeast: 3 },
    { metric: "p50Ms", of: "hookyard", to: "native", atMost: 1.1 },
  ],
} satisfies Scenario;
