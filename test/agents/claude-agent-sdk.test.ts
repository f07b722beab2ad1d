import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { CLI } from "../support/cli.ts";
import { sharedGateway } from "../support/gateway.ts";
import { textOf } from "../support/model.ts";
import { agentSamples, CLAUDE_SAMPLE, sampleProject } from "../support/samples.ts";
import { scratchDir } from "../support/scratch.ts";
import { invite } from "../support/team.ts";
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

const installed = (machine, tenant) => install(machine, tenant).then(() => ({}));
const asJob = async (machine, tenant) => ({
  under: [CLI, "run", "--"],
  env: {
    HOOKYARD_URL: tenant.url,
    HOOKYARD_INVITE: await invite(tenant, ["jobs"], { home: scratchDir() }),
    TMPDIR: machine.dir,
  },
});

it.each([
  ["is governed on a connected machine", sample, installed, true],
  ["is governed under hookyard run", sample, asJob, true],
  ["is governed with the default setting sources", sample.replace('settingSources: ["user"]', ""), installed, true],
  [
    "is not governed without the user's settings",
    sample.replace('["user"]', '["project"], allowedTools: ["Bash"]'),
    installed,
    false,
  ],
])("the manual's program %s", async (_, code, connect, isGoverned) => {
  const machine = new Machine();
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: { type: "rule", runs: "touch forbidden", reason: "Not that one." } });
  const { under, env } = await connect(machine, tenant);

  const model = await startQueuedModel();
  model.queue.push(bash("touch forbidden"), bash("echo ran"));
  const project = projectWith(code);
  const ended = await project.run(CLAUDE_SAMPLE, { ...machine.clientEnv(model.url), ...env }, under);
  expect(ended).toEqual({ code: 0, output: expect.stringContaining("Done.") });

  const modelSaw = textOf(model.turns.at(-1));
  expect(modelSaw).toContain("\nran");
  expect(modelSaw.includes("Not that one.")).toBe(isGoverned);
  expect(existsSync(join(project.dir, "forbidden"))).toBe(!isGoverned);
  await model.close();
});
