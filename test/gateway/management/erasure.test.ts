import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { backlog, feed, notify } from "../../support/deliveries.ts";
import { hooksOn, startDevice } from "../../support/device.ts";
import { sharedGateway, startGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

/** A tenant whose every event leaves a trace, a pending delivery and session state. */
async function busyTenant(gateway) {
  const [tenant, down, healthy] = await Promise.all([
    gateway.tenant(),
    startReceiver(reply.status(503)),
    startReceiver(),
  ]);
  await tenant.hook({ mode: "non-blocking", handler: down.handler });
  await tenant.hook({ once: true, handler: healthy.handler });
  const send = async (session_id, command, key?) =>
    tenant.trace(await tenant.send("PreToolUse", bash(command, { session_id }), key && { key }));
  return { tenant, send };
}

function everythingIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
}

it.concurrent("erases one session from every object, and no other", async ({ expect }) => {
  const { tenant, send } = await busyTenant(sharedGateway());
  const laptop = await tenant.key("ingest", "laptop");
  await Promise.all([send("a/1", "one"), send("a/1", "two", laptop), send("b", "three")]);
  const left = async (list) => (await tenant.api.list(`/v1/${list}`)).map(({ sessionId }) => sessionId).sort();

  await tenant.api.delete("/v1/sessions/a%2F1?sender=laptop");
  expect([await left("traces"), await left("deliveries")]).toEqual([
    ["a/1", "b"],
    ["a/1", "b"],
  ]);
  await tenant.api.delete("/v1/sessions/a%2F1");
  expect([await left("traces"), await left("deliveries")]).toEqual([["b"], ["b"]]);

  const onceHookIn = async (session) => (await send(session, "again")).hooks[1].outcome;
  expect([await onceHookIn("a/1"), await onceHookIn("b")]).toEqual(["answered", "skipped"]);
});

it("erases a tenant from the disk, and no other", async () => {
  const gateway = await startGateway();
  try {
    const [gone, kept] = await Promise.all([busyTenant(gateway), busyTenant(gateway)]);
    await Promise.all(Array.from({ length: 60 }, (_, index) => gone.send(`erased-session-${index}`, "erased-command")));
    await kept.send("kept-session", "kept-command");

    await gateway.operator.delete(`/v1/tenants/${gone.tenant.id}`);
    expect((await gone.tenant.send("PreToolUse")).status).toBe(401);
    expect(await gateway.operator.list("/v1/tenants")).toMatchObject([{ id: kept.tenant.id }]);
    expect(await kept.tenant.api.list("/v1/deliveries")).toHaveLength(1);
  } finally {
    await gateway.stop();
  }

  const disk = everythingIn(gateway.dataDir);
  expect([disk.includes("kept-command"), disk.includes("erased-command")]).toEqual([true, false]);
});

it.concurrent("erases an event that was waiting for a guard, and keeps the session's later ones", async ({
  expect,
}) => {
  const tenant = await sharedGateway().tenant();
  const [guard, feed] = await Promise.all([startReceiver(), startReceiver()]);
  await tenant.hook({ handler: guard.handler });
  await tenant.hook({ mode: "non-blocking", afterVerdict: true, handler: feed.handler });
  guard.answer(async () => {
    guard.answer({});
    await tenant.api.delete("/v1/sessions/s");
  });

  await tenant.send("PreToolUse", bash("before", { session_id: "s" }));
  const later = await tenant.trace(await tenant.send("PreToolUse", bash("after", { session_id: "s" })));
  expect((await feed.received()).map(({ json }) => json.tool_input.command)).toEqual(["after"]);
  expect(await tenant.api.list("/v1/deliveries")).toMatchObject([{ traceId: later.id }]);
  expect(await tenant.api.list("/v1/traces")).toMatchObject([{ id: later.id }]);
});

it.concurrent("erases a message that was waiting for the pre-processor", async ({ expect }) => {
  const tenant = await sharedGateway().tenant();
  const preprocessor = await startReceiver(async () => {
    await tenant.api.delete("/v1/sessions/s");
    return { verdict: "store" };
  });
  await tenant.api.put("/v1/inbound", { preprocessor: { handler: preprocessor.handler } });

  expect((await tenant.send("on_inbound_message", { session_id: "s", body: "hello" })).text).toContain("msg_");
  expect(await tenant.api.list("/v1/inbound/messages")).toEqual([]);
});

/** Two sessions take turns to leave traces, deliveries and stored messages. Then one is erased. */
async function eraseAmongOthers(gateway) {
  const tenant = await gateway.tenant();
  const [feed, preprocessor] = await Promise.all([startReceiver(), startReceiver({ verdict: "store" })]);
  await tenant.hook({ mode: "non-blocking", handler: feed.handler });
  await tenant.api.put("/v1/inbound", { preprocessor: { handler: preprocessor.handler } });

  const last = [];
  for (let index = 0; index < 50; index++) {
    const turns = ["gone", "kept"].map(async (session_id, which) => {
      const text = `${session_id}-text ${"x".repeat((index * index * 7) % 6000)} ${session_id}-text`;
      await tenant.send("PreToolUse", bash(text, { session_id }));
      if (index % 5 === 0) await tenant.send("on_inbound_message", { session_id, body: text });
      if (index === 49) last[which] = await tenant.send("PreToolUse", bash(text, { session_id }));
    });
    await Promise.all(turns);
  }
  await Promise.all([feed.received(102), ...last.map((answer) => tenant.trace(answer))]);
  await tenant.api.delete("/v1/sessions/gone");
  return { tenant, feed };
}

const countIn = (folder, text) => everythingIn(folder).split(text).length - 1;

it.concurrent("leaves nothing of an erased session on the disk after a restart", async ({ expect }) => {
  const first = await startGateway();
  const { tenant, feed } = await eraseAmongOthers(first).finally(first.stop);

  const gateway = await startGateway({ dataDir: first.dataDir, port: Number(new URL(first.url).port) });
  try {
    expect(countIn(gateway.dataDir, "gone-text")).toBe(0);
    const lists = ["traces", "deliveries", "inbound/messages"].map((list) => tenant.api.list(`/v1/${list}`));
    expect((await Promise.all(lists)).map(({ length }) => length)).toEqual([61, 51, 10]);

    const sequences = feed.requests.map(({ headers }) => Number(headers["hookyard-sequence"]));
    await tenant.send("PreToolUse", bash("next", { session_id: "gone" }));
    const next = await until(() => feed.requests.find(({ text }) => text.includes('"next"')), "the next delivery");
    expect(Number(next.headers["hookyard-sequence"])).toBeGreaterThan(Math.max(...sequences));
  } finally {
    await gateway.stop();
  }
});

it.concurrent("leaves nothing on the disk of what was erased, deleted or expired, once it is idle", async ({
  expect,
}) => {
  const gateway = await startGateway();
  try {
    const [deleted, expiring] = await Promise.all([busyTenant(gateway), gateway.tenant()]);
    await deleted.send("s", "gone-tenant");
    await gateway.operator.delete(`/v1/tenants/${deleted.tenant.id}`);

    await expiring.hook({ mode: "non-blocking", handler: (await startReceiver()).handler });
    await expiring.api.patch("/v1/settings", { retention: { days: 1 / 86_400 } });
    for (let index = 0; index < 20; index++) await expiring.send("PreToolUse", bash("gone-expired"));

    await eraseAmongOthers(gateway);

    const tenant = await gateway.tenant();
    await tenant.api.patch("/v1/settings", { retention: { payloads: false } });
    await tenant.api.put("/v1/inbound", {
      preprocessor: { handler: (await startReceiver({ verdict: "store" })).handler },
    });
    await tenant.send("on_inbound_message", { session_id: "kept", body: "gone-message" });
    const [message] = await tenant.api.list("/v1/inbound/messages");
    await tenant.api.delete(`/v1/inbound/messages/${message.id}`);

    const remains = () => [...new Set(everythingIn(gateway.dataDir).match(/gone-[a-z]+/g))];
    await expect.poll(remains, { interval: 1000, timeout: 25_000 }).toEqual([]);
    expect(countIn(gateway.dataDir, "kept-text")).toBeGreaterThan(0);
  } finally {
    await gateway.stop();
  }
}, 120_000);

it.concurrent.for([
  ["not while its wait lasts", 86_400_000, false],
  ["when its wait ends, with no further event", 6000, true],
] as const)("rebuilds a database after an expiry: %s", async ([, REBUILD_WAIT_MS, isRebuilt], { expect }) => {
  const logged = (source) => source.replace(/function tryRebuild\(.*?\{/, '$& console.log("rebuilding " + tables);');
  const lines = [];
  const log = (line) => lines.push(line);
  const gateway = await startGateway({ workersDir: alteredWorkers(logged), vars: { REBUILD_WAIT_MS }, log });
  try {
    const tenant = await gateway.tenant();
    await tenant.api.patch("/v1/settings", { retention: { days: 1 / 86_400 } });
    const audit = await feed(tenant);
    await notify(tenant, 1);
    await audit.received();
    await expect.poll(() => backlog(tenant), { timeout: 30_000 }).toMatchObject({ pending: 0, succeeded: 0 });
    await expect.poll(() => lines.join().includes("rebuilding events"), { timeout: 30_000 }).toBe(isRebuilt);
  } finally {
    await gateway.stop();
  }
});

it.concurrent("leaves nothing on the disk of a session's held results and commands", async (context) => {
  const { expect } = context;
  const first = await startGateway();
  try {
    const hooks = hooksOn(
      "PreToolUse",
      { type: "command", command: `printf '{"systemMessage":"%s-result"}' gone`, async: true },
      { type: "command", command: "sleep 20", async: true },
    );
    const tenant = await first.tenant();
    const device = await startDevice(tenant, { hooks });
    context.onTestFinished(() => device.stop());
    await device.send("PreToolUse", bash("ls", { session_id: "gone-session" }));
    await until(async () => (await tenant.api.list("/v1/deliveries")).some(({ result }) => result), "a result");
    await until(async () => (await tenant.api.list("/v1/deliveries?status=succeeded")).length === 2, "both starts");
    await tenant.api.delete("/v1/sessions/gone-session");
    await device.stop();
  } finally {
    await first.stop();
  }

  await (await startGateway({ dataDir: first.dataDir })).stop();
  const devices = readdirSync(first.dataDir, { recursive: true }).find((path) => path.endsWith("-Device"));
  expect([countIn(first.dataDir, "gone-result"), countIn(join(first.dataDir, devices), "gone-session")]).toEqual([
    0, 0,
  ]);
});
