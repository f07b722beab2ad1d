import { readdirSync } from "node:fs";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { HEADER } from "../../shared/protocol/headers.ts";
import { deviceFor, hooksOn } from "../support/device.ts";
import { sharedGateway, startGateway } from "../support/gateway.ts";
import { payload } from "../support/payloads.ts";
import { reply, startReceiver } from "../support/receiver.ts";

const DENIAL = { decision: "block", reason: "no" };
const inSession = (event: string, session_id: string) => payload(event, { session_id });

describe.concurrent("once", () => {
  it("runs a hook once in each session, however many events come together", async () => {
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver(reply.after(100));
    await tenant.hook({ once: true, handler: endpoint.handler });

    const sessions = Array.from({ length: 20 }, (_, index) => `session-${index % 2}`);
    await Promise.all(sessions.map((id) => tenant.send("PreToolUse", inSession("PreToolUse", id))));
    await tenant.send("PreToolUse", inSession("PreToolUse", "session-0"));

    expect(endpoint.requests.map(({ json }) => json.session_id).sort()).toEqual(["session-0", "session-1"]);
  });

  it("lets no parallel event past a hook that keeps failing closed, and stops at its first success", async () => {
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver(reply.after(30, reply.status(503)));
    await tenant.hook({ once: true, onFailure: "block", handler: endpoint.handler });

    const answers = await Promise.all(Array.from({ length: 5 }, () => tenant.send("PreToolUse")));
    expect(answers.map(({ json }) => json?.hookSpecificOutput.permissionDecision)).toEqual(Array(5).fill("deny"));

    endpoint.answer(undefined);
    await tenant.send("PreToolUse");
    await tenant.send("PreToolUse");
    expect(endpoint.requests).toHaveLength(6);
  });

  it.each([DENIAL, { continue: false }])("is not spent by %j, so the retry meets the hook again", async (denial) => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ once: true, handler: (await startReceiver(denial)).handler });

    const { text } = await tenant.send("PreToolUse");
    expect(text).not.toBe("");
    expect((await tenant.send("PreToolUse")).text).toBe(text);
  });

  it("answers an event that waits behind a slow run by its own deadline", async () => {
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver(reply.hang());
    await tenant.hook({ once: true, onFailure: "block", handler: endpoint.handler });

    const slow = tenant.send("PreToolUse");
    await endpoint.received();
    const hurried = await tenant.send("PreToolUse", undefined, { headers: { [HEADER.timeoutMs]: "600" } });
    expect(hurried.json.hookSpecificOutput.permissionDecision).toBe("deny");

    await endpoint.close();
    await slow;
  });
});

it("tells each session's user once of a guard that failed open", async () => {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ name: "guard", handler: (await startReceiver(reply.status(503))).handler });
  const told = async (id) => (await tenant.send("PreToolUse", inSession("PreToolUse", id))).json;

  const notice = { systemMessage: 'Hook "guard" failed, and was passed over. The endpoint answered 503.' };
  expect([await told("a"), await told("a"), await told("b")]).toEqual([notice, undefined, notice]);
});

describe.concurrent("what a session is known to be", () => {
  it("keeps the project root of SessionStart for that sender's session alone", async () => {
    const tenant = await sharedGateway().tenant();
    const key = await tenant.key("ingest");
    await tenant.hook({ project: "/srv/shop", handler: (await startReceiver(DENIAL)).handler });
    await tenant.send("SessionStart", inSession("SessionStart", "a"), {
      headers: { [HEADER.projectRoot]: "/srv/blog" },
    });

    expect((await tenant.send("PreToolUse", inSession("PreToolUse", "a"))).text).toBe("");
    expect((await tenant.send("PreToolUse", inSession("PreToolUse", "b"))).text).toContain("deny");
    expect((await tenant.send("PreToolUse", inSession("PreToolUse", "a"), { key })).text).toContain("deny");
  });

  it.each([
    ["sdk-cli", "defer"],
    ["cli", "ask"],
    ["", "ask"],
  ])("sends defer to the entry point %j as %s", async (entrypoint, expected) => {
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver({
      hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "defer" },
    });
    await tenant.hook({ handler: endpoint.handler });

    const { json } = await tenant.send("PreToolUse", undefined, { headers: { [HEADER.entrypoint]: entrypoint } });
    expect(json.hookSpecificOutput.permissionDecision).toBe(expected);
  });

  it("makes no Session object for events that need none", async ({ onTestFinished }) => {
    const gateway = await startGateway();
    onTestFinished(gateway.stop);
    const tenant = await gateway.tenant();
    const events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    for (const event of events) await tenant.hook({ event, handler: (await startReceiver()).handler });
    const objects = () =>
      readdirSync(gateway.dataDir, { recursive: true }).filter((path) =>
        /Session.[0-9a-f]{64}\.sqlite$/.test(`${path}`),
      );

    for (const event of events) await tenant.send(event);
    expect(objects()).toEqual([]);

    await tenant.send("SessionStart", undefined, { headers: { [HEADER.projectRoot]: "/srv/shop" } });
    expect(objects()).toHaveLength(1);
  });
});

describe.concurrent("results of async hooks", () => {
  const failing = (text: string, more: object) => ({ command: `printf ${text} >&2; exit 2`, ...more });

  it("wait out a blocked prompt, and come in turns that the client can take whole", async (context) => {
    const { expect } = context;
    const gate = await startReceiver(DENIAL);
    const hooks = hooksOn("Stop", ...["a", "b"].map((mark) => failing(`${mark}%06000d 0`, { async: true })));
    const { tenant, device } = await deviceFor(context, { hooks }, (tenant) =>
      tenant.hook({ event: "UserPromptSubmit", handler: gate.handler }),
    );
    await device.send("Stop", inSession("Stop", "s"));
    await expect.poll(async () => await tenant.api.list("/v1/deliveries", { status: "pending" })).toEqual([]);
    const nextTurn = async (id = "s"): Promise<string> =>
      (await device.send("UserPromptSubmit", inSession("UserPromptSubmit", id))).json?.hookSpecificOutput
        ?.additionalContext ?? "";

    expect(await nextTurn()).toBe("");
    gate.answer(undefined);
    expect(await nextTurn("another")).toBe("");

    const contexts: string[] = [];
    await expect.poll(async () => contexts.push(await nextTurn()) && contexts.filter(Boolean)).toHaveLength(2);
    expect(contexts.flatMap((text) => text.match(/[ab](?=0{6000})/g) ?? []).sort()).toEqual(["a", "b"]);
    expect(Math.max(...contexts.map(({ length }) => length))).toBeLessThanOrEqual(10_000);
    expect(await nextTurn()).toBe("");
  });

  it.for(["destroy", "resetAndDestroy"])(
    "wait for the next turn if the agent has gone by %s",
    async (leave, context) => {
      const { expect } = context;
      const gate = await startReceiver();
      const hooks = hooksOn("Stop", failing("late", { async: true }));
      const { tenant, device } = await deviceFor(context, { hooks }, (tenant) =>
        tenant.hook({ event: "UserPromptSubmit", handler: gate.handler }),
      );
      await device.send("Stop", inSession("Stop", "s"));
      await expect
        .poll(async () => (await tenant.api.get("/v1/deliveries", { status: "succeeded" })).data)
        .toHaveLength(1);

      const headers = { authorization: `Bearer ${device.ingestKey}` };
      const sent = request(`${tenant.url}/v1/events/claude-code/UserPromptSubmit`, {
        method: "POST",
        headers,
        agent: false,
      });
      gate.answer(async () => {
        // Time for the command's result to be held.
        await sleep(500);
        sent.socket[leave]();
      });
      sent.on("error", () => {}).end(JSON.stringify(inSession("UserPromptSubmit", "s")));
      await expect
        .poll(async () => (await tenant.api.get("/v1/traces", { event: "UserPromptSubmit" })).data)
        .toHaveLength(1);

      gate.answer(undefined);
      await expect
        .poll(async () => (await device.send("UserPromptSubmit", inSession("UserPromptSubmit", "s"))).text)
        .toContain("late");
    },
  );
});
