import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { textOf } from "../support/model.ts";
import { agentSamples, CLAUDE_SAMPLE, sampleProject } from "../support/samples.ts";
import { Machine } from "./support/machine.ts";
import { bash, startQueuedModel } from "./support/session.ts";
import { install } from "./support/setup.ts";

const SDK = "@anthropic-ai/claude-agent-sdk";
const sample = agentSamples()[CLAUDE_SAMPLE];
const projectWith = (code) =>
  sampleProject({ [CLAUDE_SAMPLE]: code }, { [SDK]: fileURLToPath(new URL(`node_modules/${SDK}`, import.meta.url)) });

it("compiles the manual's sample under strict TypeScript", async () => {
  expect(await projectWith(sample).compile()).toEqual({ code: 0, output: "" });
});

it.each([
  ["is governed as the manual has it", sample, true],
  ["is governed with the default setting sources", sample.replace('settingSources: ["user"]', ""), true],
  [
    "is not governed without the user's settings",
    sample.replace('["user"]', '["project"], allowedTools: ["Bash"]'),
    false,
  ],
])("on a connected machine, a program %s", async (_, code, isGoverned) => {
  const machine = new Machine();
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: { type: "rule", runs: "touch forbidden", reason: "Not that one." } });
  await install(machine, tenant);

  const model = await startQueuedModel();
  model.queue.push(bash("touch forbidden"), bash("echo ran"));
  const project = projectWith(code);
  expect(await project.run(CLAUDE_SAMPLE, machine.clientEnv(model.url))).toEqual({ code: 0, output: "Done.\n" });

  const modelSaw = textOf(model.turns.at(-1));
  expect(modelSaw).toContain("\nran");
  expect([modelSaw.includes("Not that one."), !existsSync(join(project.dir, "forbidden"))]).toEqual([
    isGoverned,
    isGoverned,
  ]);
  await model.close();
});
