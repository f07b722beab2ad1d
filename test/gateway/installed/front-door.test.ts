import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { portHolder, ROUTES } from "../../../client/base/front-door.ts";
import type { NewKey } from "../../../shared/protocol/key.ts";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";
import { deny } from "../../support/answers.ts";
import { startDistance } from "../../support/distance.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor, prepareInstalled } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";

const NO_PUSH = { type: "rule", runs: "git push", reason: "Not here." } as const;

async function guardedTenant() {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: NO_PUSH });
  return tenant;
}

const reasonOf = ({ json }: { json?: ReturnType<typeof deny> }) =>
  Object(json?.hookSpecificOutput).permissionDecisionReason;

describe.concurrent("an installed device's front door", () => {
  it("judges an event, and the trace says that the device did", async (context) => {
    const { tenant, device } = await installedFor(context, await guardedTenant());
    const sent = await device.send("PreToolUse", bash("git push"));

    expect(sent.json).toEqual(deny());
    expect(await tenant.trace(sent)).toMatchObject({ verdict: "block", sender: "laptop", judgedBy: "device" });
    expect(await device.status()).toMatchObject({ judge: "device", link: "connected", policy: { kind: "held" } });
  });

  it("takes only its own token, and proves that it holds the port without it", async (context) => {
    const { tenant, device } = await installedFor(context, await guardedTenant());
    const { connection } = device;
    for (const key of ["", "wrong", connection.ingestKey, tenant.adminKey]) {
      expect((await device.send("PreToolUse", bash("ls"), { key })).status).toBe(401);
      expect((await device.request("GET", ROUTES.status, undefined, { key })).status).toBe(401);
      expect((await device.request("POST", ROUTES.stop, "", { key })).status).toBe(401);
    }

    const impostor = await startReceiver(async ({ path }) => (await fetch(device.url + path)).text());
    expect(await portHolder({ ...connection, port: Number(new URL(impostor.url).port) })).toBe("other");
    expect(JSON.stringify(impostor.requests.map(({ path, headers }) => [path, headers]))).not.toContain(
      connection.token,
    );
    expect(await portHolder(connection)).toBe("device");
  });

  it("answers on a Unix socket that only its user can open", async (context) => {
    const { device } = await installedFor(context, await guardedTenant());
    const socketPath = join(device.folder, "device.sock");
    const sending = request({ socketPath, method: "POST", path: `${ROUTES.events}claude-code/PreToolUse` });
    const [response] = await once(sending.end(JSON.stringify(bash("git push"))), "response");

    expect(await json(response)).toEqual(deny());
    expect(statSync(socketPath).mode & 0o077).toBe(0);
  });

  it("keeps an idle connection open past the five seconds after which servers close one", async (context) => {
    const { device } = await installedFor(context, await guardedTenant());
    const body = JSON.stringify(bash("git push"));
    const head = `POST ${ROUTES.events}claude-code/PreToolUse HTTP/1.1\r\nhost: device\r\nauthorization: Bearer ${device.connection.token}`;
    const socket = connect(device.connection.port, "127.0.0.1");
    const ask = async () => {
      socket.write(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
      return String((await once(socket, "data"))[0]);
    };

    expect(await ask()).not.toMatch(/timeout=/);
    await sleep(7000);
    expect(socket.readyState).toBe("open");
    expect(await ask()).toContain("Not here.");
    socket.destroy();
  });

  it("blocks a gate on an event that it cannot read, and gives any other an error", async (context) => {
    const { device } = await installedFor(context, await guardedTenant());
    expect(reasonOf(await device.send("PreToolUse", "{"))).toContain("not valid JSON");
    expect(reasonOf(await device.send("PreToolUse", bash("x".repeat(MAX_BODY_BYTES))))).toContain("over the limit");
    expect((await device.send("Stop", "{")).status).toBe(400);
    expect((await device.request("POST", `${ROUTES.events}claude-code/Nothing`, {})).status).toBe(404);
  });

  it("blocks a gate while its policy is missing or corrupt, and mends that by itself", async (context) => {
    const tenant = await guardedTenant();
    const way = await startDistance(tenant.url, { roundTripMs: 0 });
    context.onTestFinished(() => way.close());
    way.cut();
    const { device } = await installedFor(context, tenant, { url: way.url });
    const isMended = async () => {
      way.restore();
      await context.expect.poll(async () => (await device.send("PreToolUse", bash("ls"))).text).toBe("");
    };
    expect(reasonOf(await device.send("PreToolUse", bash("ls")))).toContain("has no policy");
    await isMended();

    way.cut();
    await device.restart();
    expect((await device.send("PreToolUse", bash("git push"))).json).toEqual(deny());

    const policy = join(device.folder, "link", "policy");
    writeFileSync(policy, readFileSync(policy, "utf8").replace("git push", "git posh"));
    await device.restart();
    expect(reasonOf(await device.send("PreToolUse", bash("ls")))).toContain("is damaged");
    await isMended();
  });

  it("keeps its last policy once its key is revoked, and tells each session once", async (context) => {
    const tenant = await guardedTenant();
    const device = await prepareInstalled(tenant);
    context.onTestFinished(() => device.stop());
    const { id, key } = await tenant.api.post<NewKey>("/v1/keys", { scope: "device", device: "laptop" });
    device.save({ deviceKey: key });
    await device.start();
    await device.send("PreToolUse", bash("ls"));
    await tenant.request("DELETE", `/v1/keys/${id}`);
    await device.linkIs("revoked");

    const told = await device.send("PreToolUse", bash("git push"));
    expect(told.json).toEqual({ ...deny(), systemMessage: expect.stringContaining("no longer accepts") });
    await device.restart();
    await device.linkIs("revoked");
    expect((await device.send("PreToolUse", bash("git push"))).json).toEqual(deny());
  });

  it("relays when the tenant has the gateway judge, and fails each hook by its own rule if that is down", async (context) => {
    const tenant = await sharedGateway().tenant();
    const receiver = await startReceiver(deny());
    await tenant.hook({ if: "Bash(git *)", handler: receiver.handler, onFailure: "block" });
    await tenant.hook({ name: "open", if: "Bash(ls *)", handler: { ...receiver.handler, url: `${receiver.url}/ls` } });
    await tenant.request("PATCH", "/v1/settings", { judge: "gateway" });
    const way = await startDistance(tenant.url, { roundTripMs: 0 });
    context.onTestFinished(() => way.close());
    const { device } = await installedFor(context, tenant, { url: way.url });

    const relayed = await device.send("PreToolUse", bash("git push"));
    expect(relayed.json).toEqual(deny());
    expect(await tenant.trace(relayed)).toMatchObject({ sender: "laptop", judgedBy: "gateway" });

    way.cut();
    expect((await device.send("PreToolUse", bash("git push"))).text).toContain('"deny"');
    expect((await device.send("PreToolUse", bash("ls -l"))).json).toEqual({
      systemMessage: expect.stringContaining('"open" failed'),
    });
  });

  it("relays with only an ingest key, and has no answer of its own if the gateway is down", async (context) => {
    const tenant = await guardedTenant();
    const way = await startDistance(tenant.url, { roundTripMs: 0 });
    context.onTestFinished(() => way.close());
    const { device } = await installedFor(context, tenant, { url: way.url, ingestOnly: true });

    expect((await device.send("PreToolUse", bash("git push"))).json).toEqual(deny());
    way.cut();
    expect((await device.send("PreToolUse", bash("git push"))).status).toBe(503);
  });
});
