import { afterAll, beforeAll, it } from "vitest";
import { HEARTBEAT } from "../../../shared/protocol/device-frames.ts";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { startGateway } from "../../support/gateway.ts";
import { openSocket } from "../../support/raw-device.ts";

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

let gateway: Awaited<ReturnType<typeof startGateway>>;

beforeAll(async () => {
  gateway = await startGateway({ workersDir: alteredWorkers((source) => JUMPING_CLOCK + source) });
}, 30_000);

afterAll(() => gateway.stop());

it("holds a call for a device that slept for two minutes along with the gateway", async ({ expect }) => {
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
});
