import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { blockOf } from "../support/answers.ts";
import { eventsIn } from "../support/deliveries.ts";
import { hooksOn, startDevice } from "../support/device.ts";
import { startServe } from "../support/gateway.ts";
import { startModel, textOf } from "../support/model.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { DURATION_MS, dice, expectLevel, forHalfTheTime, SEED, watchLevels } from "../support/soak.ts";

const SESSIONS = 8;
const PROMPT_HOOKS = 12;

const { random, pick, breathe } = dice();

const drip = reply.raw((response) => {
  const timer = setInterval(() => response.write(" "), 50);
  response.on("close", () => clearInterval(timer));
});
/** Holds the request until the gateway gives up, or for two seconds. */
const stall = reply.after(2000, reply.reset());
const REFUSALS = [stall, reply.reset(), reply.status(503), reply.status(302, "", { location: "/" })];
const GARBAGE = [drip, "<html>", '{"decision":', Buffer.from([0xff, 0xfe, 0]), { decision: "allow" }];

it("loses no delivery, block or place while everything around it fails", {
  timeout: DURATION_MS + 300_000,
}, async () => {
  let calm = false;
  const misbehaves = (rate) => !calm && random() < rate;
  const play = (script) => (typeof script === "function" ? script : () => script);

  const guard = await startReceiver((request, response) => {
    if (misbehaves(0.1)) return play(pick([...REFUSALS, ...GARBAGE]))(request, response);
    return request.text.includes("danger") ? blockOf("PreToolUse", "no") : undefined;
  });
  const delivered = { "/single": new Set(), "/batched": new Set() };
  const audit = await startReceiver((request, response) => {
    if (misbehaves(0.03)) return pick([...REFUSALS, reply.status(413)])(request, response);
    for (const { payload } of eventsIn(request)) delivered[request.path].add(payload.n);
    return misbehaves(0.03) ? play(pick(GARBAGE))(request, response) : undefined;
  });
  const model = await startModel(async (request) => {
    if (misbehaves(0.02)) return pick([{ status: 500, error: "Down" }, "Looks fine to me.", sleep(3000, "Late.")]);
    return JSON.stringify({ ok: !textOf(request).includes("danger"), reason: "no" });
  });

  const gateway = await startServe();
  onTestFinished(() => Promise.all([gateway.stop(), model.close()]));
  const tenant = await gateway.tenant();
  const closed = { onFailure: "block", timeoutMs: 1000 };
  await tenant.hook({ ...closed, handler: guard.handler });
  const fed = { mode: "non-blocking", retryScheduleMs: Array(50).fill(200) };
  await tenant.hook({ ...fed, handler: { type: "http", url: `${audit.url}/single` } });
  await tenant.hook({ ...fed, handler: { type: "http", url: `${audit.url}/batched` }, batch: { maxWaitMs: 100 } });
  await tenant.api.put("/v1/model", { baseUrl: model.url, apiKey: "scripted-key" });
  for (let count = 0; count < PROMPT_HOOKS; count++) {
    await tenant.hook({ ...closed, event: "TaskCreated", handler: { type: "prompt", prompt: "Is this safe?" } });
  }
  const command = { command: "if grep -q danger; then exit 2; fi", onFailure: "block", timeout: 2 };
  const device = await startDevice(tenant, { hooks: hooksOn("UserPromptSubmit", command) });
  onTestFinished(() => device.stop());

  let running = true;
  const accepted = [];
  const letThrough = [];
  const tally = { sent: 0, unanswered: 0, gatewayKills: 0, deviceKills: 0 };
  const outcomes = new Set();

  async function agent(event, session_id, pauseMs) {
    while (running) {
      const body = { session_id, n: tally.sent++, tool_name: "Bash", text: pick(["danger", "harmless"]) };
      // With the gateway down there is no answer, and the forwarder's own onFailure holds the gate.
      const sent = await device.send(event, body).catch(() => undefined);
      const blocked = /"(deny|block)"/.test(sent?.text);

      if (sent) outcomes.add(`${event} ${blocked ? "blocked" : "passed"}`);
      else tally.unanswered++;
      if (sent && !blocked && body.text === "danger") letThrough.push({ event, ...sent });
      if (sent && event === "PreToolUse" && !sent.headers.has("hookyard-delivery")) accepted.push(body.n);
      for (const { requests } of [guard, audit, model]) requests.length = 0;
      await sleep(sent ? pauseMs : 100);
    }
  }

  async function killGateway() {
    await breathe();
    await gateway.kill();
    await gateway.restart();
    tally.gatewayKills++;
  }

  async function killDevice() {
    await breathe();
    await device.stop("SIGKILL");
    await sleep(500);
    await device.start();
    tally.deviceKills++;
  }

  async function direct() {
    await forHalfTheTime(killGateway, killDevice);
    return (await Promise.all([watchLevels(gateway.workerdPids), forHalfTheTime(killDevice)]))[0];
  }

  const [levels] = await Promise.all([
    direct().finally(() => (running = false)),
    ...Array.from({ length: SESSIONS }, (_, index) => agent("PreToolUse", `session-${index}`, 10)),
    ...[0, 1].map((index) => agent("UserPromptSubmit", `session-${index}`, 50)),
    ...[0, 1, 2].map(() => agent("TaskCreated", "judged", 500)),
  ]);
  calm = true;

  console.log({ seed: SEED, ...tally, accepted: accepted.length, ...levels });

  expect(letThrough).toEqual([]);
  expect(outcomes.size, "each kind of event was both blocked and passed").toBe(6);
  expect(Math.min(accepted.length, tally.gatewayKills, tally.deviceKills)).toBeGreaterThan(0);
  await expect
    .poll(() => accepted.filter((n) => Object.values(delivered).some((numbers) => !numbers.has(n))).length, {
      timeout: 180_000,
      interval: 500,
    })
    .toBe(0);
  await expect.poll(async () => (await device.send("UserPromptSubmit")).text, { timeout: 60_000 }).toBe("");
  expectLevel(levels, 60);

  // Every place has come back if the session can fill all 24 again.
  for (const { id } of await tenant.api.list("/v1/hooks?event=TaskCreated")) {
    await tenant.api.patch(`/v1/hooks/${id}`, { timeoutMs: 60_000 });
  }
  await expect.poll(() => model.open).toBe(0);
  model.script = () => new Promise(() => {});
  for (const _ of [0, 1, 2]) device.send("TaskCreated", { session_id: "judged" }).catch(() => {});
  await expect.poll(() => model.open).toBe(24);
});
