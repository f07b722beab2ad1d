import { describe, it } from "vitest";
import { deliveries } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";
import { openSocket, rawDevice } from "../../support/raw-device.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe.concurrent("keys and devices", () => {
  it("refuses a revoked key at the next event, and goes on serving the others", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const keys = await times(6, () => tenant.api.post("/v1/keys", { scope: "ingest" }));
    const statuses = () => times(6, async (n) => (await tenant.send("Stop", undefined, { key: keys[n].key })).status);

    expect(await statuses()).toEqual([200, 200, 200, 200, 200, 200]);
    await Promise.all([1, 4].map((n) => tenant.api.delete(`/v1/keys/${keys[n].id}`)));
    expect(await statuses()).toEqual([200, 401, 200, 200, 401, 200]);
    expect(await statuses()).toEqual([200, 401, 200, 200, 401, 200]);
  });

  it("keeps one admin key when two revoke each other at once", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const first = { ...(await tenant.api.get("/v1/whoami")).key, key: tenant.adminKey };
    const second = await tenant.api.post("/v1/keys", { scope: "admin" });
    const revoke = ({ id }, { key }) => tenant.request("DELETE", `/v1/keys/${id}`, undefined, { key });

    const answers = await Promise.all([revoke(first, second), revoke(second, first)]);
    expect(answers.filter(({ status }) => status === 204)).toHaveLength(1);
  });

  it("pages through keys, even when the key that a cursor names is revoked", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    await times(4, () => tenant.key("ingest"));
    const all = await tenant.api.list("/v1/keys");

    const first = await tenant.api.get("/v1/keys?limit=3");
    await tenant.api.delete(`/v1/keys/${first.nextCursor}`);
    const second = await tenant.api.get(`/v1/keys?limit=3&cursor=${first.nextCursor}`);
    expect([all.length, [...first.data, ...second.data], second.nextCursor]).toEqual([5, all, undefined]);
  });

  it("pages through each name that has a device key or a lease, once", async ({ expect }) => {
    const tenant = await sharedGateway().tenant();
    const made = await times(4, (n) => tenant.api.post("/v1/keys", { scope: "device", device: "cabb"[n] }));
    await tenant.key("ingest", "no-device-key");
    for (const { key } of made.slice(0, 2)) await (await openSocket(tenant.url, key)).register();
    await tenant.api.delete(`/v1/keys/${made[0].id}`);

    const first = await tenant.api.get("/v1/devices?limit=2");
    const second = await tenant.api.get(`/v1/devices?limit=2&cursor=${first.nextCursor}`);
    expect([first, second].map(({ data }) => data.map(({ name }) => name))).toEqual([["a", "b"], ["c"]]);
    expect(second.nextCursor).toBeUndefined();
  });

  it("erases a session from the device that still runs a command for it", async ({ expect }) => {
    const { tenant, ingestKey: key, open } = await rawDevice();
    const socket = await open();
    const handler = { type: "command", command: "lint", async: true };
    await socket.register({ hooks: [{ id: "a", name: "a", event: "PostToolUse", handler }] });
    const send = (event, session_id) => tenant.send(event, { ...payload(event), session_id }, { key });

    const laterContext = async (session, meanwhile?) => {
      await send("PostToolUse", session);
      const { callId } = await socket.next("hook_callback");
      socket.send({ type: "hook_started", callId });
      await until(async () => (await deliveries(tenant, "status=succeeded")).some(({ id }) => id === callId));
      await meanwhile?.();
      const stdout = JSON.stringify({
        hookSpecificOutput: { hookEventName: "PostToolUse", additionalContext: "late" },
      });
      socket.send({ type: "hook_result", callId, result: { kind: "process", exitCode: 0, stdout, stderr: "" } });
      await socket.next("result_stored");
      return (await send("UserPromptSubmit", session)).text;
    };
    expect(await laterContext("kept")).toContain("late");
    expect(await laterContext("erased", () => tenant.api.delete("/v1/sessions/erased"))).not.toContain("late");
  });
});

it("loses none of many changes to the policy that are made at once", async ({ expect }) => {
  const [tenant, { handler }] = await Promise.all([sharedGateway().tenant(), startReceiver()]);
  const made = await times(40, () => tenant.hook({ handler }));

  const ids = (hooks) => hooks.map(({ id }) => id).sort();
  expect(ids(await tenant.api.list("/v1/hooks"))).toEqual(ids(made));
  expect(await tenant.api.list("/v1/versions")).toHaveLength(41);
});

it("answers an event ahead of most of a hundred keys that were asked for before it", async ({ expect }) => {
  const tenant = await sharedGateway().tenant();
  let made = 0;
  const burst = times(100, () => tenant.key("ingest").then(() => made++));
  const { status } = await tenant.send("PreToolUse");

  expect(status).toBe(200);
  expect(made).toBeLessThan(50);
  await burst;
});
