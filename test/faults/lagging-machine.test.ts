import { afterAll, it } from "vitest";
import { pager, simulatedMachine } from "../support/alerts.ts";
import { startGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn } from "../support/supervised.ts";

// Each of these waits out half a minute's grace.

const gateway = await startGateway();
afterAll(() => gateway.stop());

it.concurrent("alerts on a machine that keeps an old policy, and not on one that fell asleep", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const { heard, all } = await pager(tenant);
  const [stuck, asleep] = await Promise.all(["stuck", "asleep"].map((name) => simulatedMachine(tenant, name)));
  asleep.stopPinging();
  await tenant.hook({ handler: { type: "rule", runs: ["rm"] } });

  expect(await heard("device_behind")).toMatchObject({ device: "stuck" });
  stuck.say({ policyVersion: stuck.version + 1 });
  await heard("device_behind", "resolved");
  expect(all()).toHaveLength(2);
  expect((await tenant.api.get("/v1/coverage")).counts).toMatchObject({ covered: 1, silent: 1 });
});

it.concurrent("alerts on a machine with an agent that is not connected", { timeout: 120_000 }, async (context) => {
  const tenant = await gateway.tenant();
  const { heard } = await pager(tenant);
  const home = scratchDir({ ".copilot/settings.json": {} });
  context.onTestFinished(() => deviceIn(home).stop());
  await tenant.cli(["install", "claude-code"], { home });

  const { message } = await heard("device_failing");
  context.expect(message).toMatch(/not guarded: .*Copilot CLI/);
  context.expect(message).not.toContain("Claude Code");
});

it.concurrent.for(["// mine\n{}", '{"disableAllHooks": true}'])(
  "alerts on a machine whose Claude Code runs no forwarder, with the settings %j",
  { timeout: 120_000 },
  async (settings, context) => {
    const tenant = await gateway.tenant();
    const { heard } = await pager(tenant);
    const home = scratchDir({ ".claude/settings.json": settings });
    context.onTestFinished(() => deviceIn(home).stop());
    await tenant.cli(["install", "claude-code"], { home });
    context.expect((await heard("device_failing")).message).toContain("not guarded: Claude Code");
  },
);
