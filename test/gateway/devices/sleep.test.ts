import { it } from "vitest";
import { HEARTBEAT } from "../../../shared/protocol/device-frames.ts";
import { alteredWorkers, workersWithClock } from "../../support/altered-workers.ts";
import { startGateway } from "../../support/gateway.ts";
import { openSocket } from "../../support/raw-device.ts";
import { TestTenant } from "../../support/tenant.ts";
import { until } from "../../support/wait.ts";

const GATE = { id: "gate", name: "gate", event: "PreToolUse", onFailure: "block", handler: { type: "callback" } };
const DENY = { kind: "process", exitCode: 2, stdout: "", stderr: "The device says no" };

/** The objects' clock jumps when a device sends `{"sleptMs": n}`, as it does when the machine wakes. */
const JUMPING_CLOCK = `if (!Date.jumps) {
  const [{ now }, { parse }] = [Date, JSON];
  let sleptMs = 0;
  Date.jumps = true;
  Date.now = () => now() + sleptMs;
  JSON.parse = (...args) => {
    const value = parse(...args);
    sleptMs += value?.sleptMs ?? 0;
    return value;
  };
}`;

it("holds a call for a device that slept for two minutes along with the gateway", async ({
  expect,
  onTestFinished,
}) => {
  const gateway = await startGateway({ workersDir: alteredWorkers((source) => JUMPING_CLOCK + source) });
  onTestFinished(gateway.stop);
  const tenant = await gateway.tenant();
  const [key, ingestKey] = await Promise.all([tenant.key("device", "raw"), tenant.key("ingest", "raw")]);
  const before = await openSocket(tenant.url, key);
  await before.register({ hooks: [GATE] });
  before.send(HEARTBEAT.ping);
  await before.next("pong");
  before.send({ sleptMs: 120_000 });
  await before.next("refused");

  const answer = tenant.send("PreToolUse", undefined, { key: ingestKey });
  await before.closed;
  const after = await openSocket(tenant.url, key);
  await after.register({ hooks: [GATE], resume: true });
  void after.next("hook_callback").then(
    ({ callId }) => after.send({ type: "hook_result", callId, result: DENY }),
    () => {},
  );

  expect((await answer).text).toContain(DENY.stderr);
  after.drop();
});

it("gives a device time to return if its lease ran out while the gateway was not running", async ({
  expect,
  onTestFinished,
}) => {
  const yesterday = await startGateway({ workersDir: workersWithClock(-86_400_000) });
  const { id, adminKey } = await yesterday.tenant();
  const key = await new TestTenant(yesterday.url, id, adminKey).key("device", "raw");
  const socket = await openSocket(yesterday.url, key);
  await socket.register({ hooks: [{ ...GATE, onFailure: "continue" }] });
  await yesterday.stop();

  const today = await startGateway({ dataDir: yesterday.dataDir });
  onTestFinished(today.stop);
  const device = await until(async () => {
    const device = await new TestTenant(today.url, id, adminKey).api.get("/v1/devices/raw");
    return (device.lease.lapsed || Date.parse(device.lease.expiresAt) > Date.now()) && device;
  }, "the lease's alarm");
  expect(device).toMatchObject({ lease: { lapsed: false }, hooks: [{ name: "gate" }] });
});
