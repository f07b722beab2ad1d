import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, it } from "vitest";
import { version } from "../../../package.json";
import { pager, simulatedMachine } from "../../support/alerts.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { denying, policyFolder, publisherOf } from "../../support/policy-folder.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();

const inState = (tenant, name, coverage) =>
  until(async () => {
    const device = await tenant.api.get(`/v1/devices/${name}`);
    return device.coverage === coverage && device;
  }, `${name} to be ${coverage}`);

/** A folder for the PATH, with a `claude` as npm would install it. Nothing runs it. */
function claudeOfVersion(version) {
  const root = scratchDir();
  const folder = join(root, "node_modules", "claude");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ version }));
  writeFileSync(join(folder, "cli.js"), "", { mode: 0o755 });
  symlinkSync(join(folder, "cli.js"), join(root, "claude"));
  return root;
}

describe.concurrent("a real device", () => {
  it("reports its agents, versions and last event, and is silent once it stops", async (context) => {
    const PATH = claudeOfVersion("9.8.7") + delimiter + process.env.PATH;
    const { tenant, device } = await installedFor(context, undefined, { env: { PATH } });
    await inState(tenant, "laptop", "covered");
    await tenant.hook({ handler: { type: "rule", runs: ["rm"] } });
    const trace = await tenant.trace(await device.send("PreToolUse"));

    const listed = await until(async () =>
      (await tenant.api.list("/v1/devices")).find(({ judging }) => judging.policyVersion === 2),
    );
    context
      .expect(listed)
      .toMatchObject({ hookyardVersion: version, lastEvent: { event: "PreToolUse", traceId: trace.id } });
    context.expect(listed.agents).toContainEqual({ name: "claude-code", version: "9.8.7", connected: false });
    context.expect((await tenant.cli(["device", "list"])).stdout).toMatch(/COVERAGE.*\nlaptop .*claude-code 9\.8\.7/);

    await device.stop();
    context.expect((await inState(tenant, "laptop", "silent")).agents).toEqual(listed.agents);
  });

  it("raises an alert for a pause, however short, and tells of its end", async (context) => {
    const { tenant, device } = await installedFor(context);
    const { heard } = await pager(tenant);
    await until(async () => (await device.owner.status()).judging?.connected);
    for (const paused of [true, false]) {
      device.save({ paused });
      await device.request("POST", "/v1/pause");
    }
    const alert = { source: "hookyard", device: "laptop", severity: "warning" };
    context.expect(await heard("device_paused")).toMatchObject(alert);
    context.expect(await heard("device_paused", "resolved")).toMatchObject(alert);
  });

  it("is behind while a guard awaits approval, and failing once that keeps failing", async (context) => {
    const { tenant, device } = await installedFor(context);
    const { heard } = await pager(tenant);
    await until(async () => (await device.owner.status()).judging?.connected);
    await tenant.hook({ name: "lint", handler: { type: "command", command: "exit 0" } });
    context.expect((await heard("device_behind")).message).toContain('"lint" awaits its owner\'s approval');
    for (let sent = 0; sent < 3; sent++) await device.send("PreToolUse");

    const { message } = await heard("device_failing");
    context
      .expect(message)
      .toContain('The machine laptop is failing. The hook "lint" keeps failing there: not trusted.');
    await inState(tenant, "laptop", "failing");

    await device.owner.trustAll();
    await until(
      async () => !(await device.send("PreToolUse")).text && (await device.owner.status()).coverage !== "failing",
    );
    await Promise.all([heard("device_failing", "resolved"), heard("device_behind", "resolved")]);
  });
});

describe.concurrent("a fleet", () => {
  it("is counted, filtered and paged", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const reports = {
      "a-1": {},
      "a-2": {},
      "b-old": { policyVersion: 0 },
      "b-waits": { unapproved: ["lint"] },
      c: { faults: ["x".repeat(5000)] },
      d: { paused: true, faults: ["Broken."] },
    };
    await Promise.all(Object.entries(reports).map(([name, report]) => simulatedMachine(tenant, name, report)));
    await tenant.key("device", "never");

    const { counts, data } = await tenant.api.get("/v1/coverage");
    expect(counts).toEqual({ covered: 2, behind: 2, failing: 1, paused: 1, silent: 1 });
    expect(await tenant.api.list("/v1/devices")).toMatchObject(JSON.parse(JSON.stringify(data)));
    const names = async (query) => (await tenant.api.list("/v1/coverage", query)).map(({ name }) => name);
    expect(await names({ coverage: "behind", limit: 1 })).toEqual(["b-old", "b-waits"]);
    expect(await names({ search: "A-" })).toEqual(["a-1", "a-2"]);
    const { stdout } = await tenant.cli(["device", "list", "--coverage", "failing", "--json"]);
    expect(JSON.parse(stdout).map(({ name }) => name)).toEqual(["c"]);
  });

  it("keeps an alert open while its machine is silent, and ends it when that is removed", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const { heard } = await pager(tenant);
    const { socket } = await simulatedMachine(tenant, "old", { policyFault: "Version 2 was refused." });
    expect((await heard("device_failing")).message).toContain("Version 2 was refused.");

    socket.close();
    await inState(tenant, "old", "silent");
    expect(await tenant.api.list("/v1/alerts")).toMatchObject([{ alert: "device_failing", device: "old" }]);
    await tenant.api.delete("/v1/devices/old");
    await heard("device_failing", "resolved");
    expect(await tenant.api.list("/v1/alerts")).toEqual([]);
  });

  it("tells of each machine once when many fail together", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const { all } = await pager(tenant);
    const names = Array.from({ length: 12 }, (_, index) => `m${index}`);
    const machines = await Promise.all(names.map((name) => simulatedMachine(tenant, name)));
    for (const { say } of machines) say({ faults: ["Broken."] });

    const told = () => all().flatMap(({ device, others = [] }) => [device, ...others]);
    await until(() => told().length >= names.length);
    expect(told().sort()).toEqual(names.sort());
    expect(all().length).toBeLessThan(names.length);
  });
});

it.concurrent("closes an installed device's sockets when its key is revoked with its maker's", async (context) => {
  const { tenant, device } = await installedFor(context);
  await until(async () => (await device.owner.status()).online);
  const [first] = await tenant.api.list("/v1/keys");
  const successor = await tenant.api.post("/v1/keys", { scope: "admin" });
  await tenant.request("POST", `/v1/keys/${first.id}/revoke-made`, undefined, successor);
  await device.linkIs("revoked");

  await tenant.api.post("/v1/keys", { scope: "device", device: "laptop" });
  await until(async () => !(await inState(tenant, "laptop", "silent")).online);
});

it.concurrent("sends a folder's changed script with the notice, and not its unchanged files", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const [publisher, folder] = [publisherOf(tenant), policyFolder("first", { "notes.txt": "unchanged" })];
  await publisher.run("apply", folder.dir);
  const { socket, say } = await simulatedMachine(tenant, "laptop");

  folder.write("guard.sh", denying("second"));
  const applied = publisher.run("apply", folder.dir);
  const { noticeId, pieces } = await new Promise((resolve) =>
    socket.on("message", (data) => String(data) !== "pong" && resolve(JSON.parse(String(data)))),
  );
  say({ noticeId });
  await applied;
  expect(pieces.map(atob)).toEqual([expect.stringContaining('"publication"'), denying("second")]);
});
