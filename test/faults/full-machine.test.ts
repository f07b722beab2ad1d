import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { CONNECTION_FILES } from "../../client/base/connections.ts";
import { backlog } from "../support/deliveries.ts";
import { fire, fireGemini } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { joinOnSmallDisk } from "../support/small-machine.ts";

const shell = (command, tool_name = "Bash") => ({ tool_name, tool_input: { command } });

it("starts the device, judges new sessions and counts their events, on a machine whose disk is full", async () => {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: { type: "rule", runs: "touch forbidden", reason: "Not that." } });
  const feed = await startReceiver();
  await tenant.hook({ event: "SessionStart", mode: "non-blocking", handler: feed.handler });
  const { disk, device } = await joinOnSmallDisk(tenant, "ada");

  for (const start of [fire, fireGemini]) {
    await device.killWithSupervisor();
    disk.fill();
    await start(disk, "SessionStart", { source: "startup" });
    expect(await fire(disk, "PreToolUse", shell("touch forbidden"))).toContain("Not that.");
    expect(await fireGemini(disk, "BeforeTool", shell("touch forbidden", "run_shell_command"))).toContain("Not that.");
  }
  await expect.poll(async () => (await backlog(tenant)).refused).toBe(6);
});

it("outlives a log that it cannot write, and saves a policy that came meanwhile once there is room", async () => {
  const tenant = await sharedGateway().tenant();
  const { disk, device, line } = await joinOnSmallDisk(tenant, "ada");
  const answer = () => fire(disk, "PreToolUse", shell("touch forbidden"));
  await tenant.hook({ handler: { type: "rule", runs: "touch other" } });

  const { pid } = device;
  disk.fill();
  await tenant.hook({ handler: { type: "rule", runs: "touch forbidden", reason: "Not that." } });
  await expect.poll(answer).toContain("Not that.");
  line.cut();
  disk.makeRoom();
  await expect
    .poll(() => readFileSync(join(device.folder, CONNECTION_FILES.link, "policy"), "utf8"))
    .toContain("Not that.");
  expect(device.pid).toBe(pid);

  await device.kill();
  await expect.poll(() => answer().catch(String)).toContain("Not that.");
});
