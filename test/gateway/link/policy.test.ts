import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import WebSocket from "ws";
import { withChange } from "../../../shared/core/policy/device-policy.ts";
import { PolicyNoticeSchema } from "../../../shared/protocol/device-link.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { SIGNING_SECRET } from "../../support/deliveries.ts";
import { hooksOn } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { distantDevice, rawLink } from "../../support/link.ts";
import { bash } from "../../support/payloads.ts";
import { until } from "../../support/wait.ts";

const rule = (runs: string) => ({ handler: { type: "rule" as const, runs: [runs], reason: `No ${runs}.` } });

describe.concurrent("a device's policy", () => {
  it("has each change when the write returns", async (context) => {
    const { tenant, device } = await distantDevice(context);
    await until(async () => (await device.owner.status()).judging?.connected);

    for (const program of ["first", "second", "third"]) {
      const { id } = await tenant.hook(rule(program));
      expect((await device.send("PreToolUse", bash(program))).text).toContain(`No ${program}.`);
      if (program === "second") await tenant.api.delete(`/v1/hooks/${id}`);
    }
    expect((await device.send("PreToolUse", bash("second"))).text).toBe("");
    const sent = await device.send("PreToolUse", bash("first"));
    const { judging } = await device.owner.status();
    expect(await tenant.trace(sent)).toMatchObject({ judgedBy: "device", configVersion: 5, verdict: "block" });
    expect(judging).toEqual({ connected: true, paused: false, policyVersion: 5 });
  });

  it("makes a write wait for a device's word, and go on without that of a silent one", async () => {
    const tenant = await sharedGateway().tenant();
    const socket = new WebSocket(`${tenant.url}/v1/link/socket`, { headers: (await rawLink(tenant)).headers });
    await once(socket, "open");

    const order: string[] = [];
    socket.once("message", (text) =>
      setTimeout(() => {
        order.push("device");
        socket.send(JSON.stringify({ type: "status", noticeId: JSON.parse(`${text}`).noticeId, paused: false }));
      }, 300),
    );
    await tenant.hook(rule("first")).then(() => order.push("write"));
    expect(order).toEqual(["device", "write"]);
    await tenant.hook(rule("second"));
    socket.terminate();
  });

  it("follows a new order from a notice that repeats none of the hooks", async () => {
    const tenant = await sharedGateway().tenant();
    const ids: string[] = [];
    for (const program of ["a", "b", "c", "d", "e"]) ids.push((await tenant.hook(rule(program))).id);
    const link = await rawLink(tenant);
    const before = (await link.policy()).json;
    const socket = new WebSocket(`${tenant.url}/v1/link/socket`, { headers: link.headers });
    await once(socket, "open");

    const reordered = tenant.api.post("/v1/hooks/reorder", { ids: [ids[3], ids[1], ids[2]] });
    const text = String((await once(socket, "message"))[0]);
    socket.close();
    await reordered;
    const { change } = PolicyNoticeSchema.parse(JSON.parse(text));
    expect(text).not.toContain("reason");
    expect(withChange(before, change)).toEqual((await link.policy()).json);
    expect(withChange({ ...before, hooks: before.hooks.slice(0, 3) }, change)).toBeUndefined();
  });

  it("is enforced while the device is cut off and after a restart, and catches up afterwards", async (context) => {
    const { tenant, line, device } = await distantDevice(context);
    await tenant.hook(rule("first"));
    await until(async () => (await device.status()).policy.version === 2);
    line.cut();
    await tenant.hook(rule("second"));
    await device.restart();

    expect((await device.send("PreToolUse", bash("first"))).text).toContain("No first.");
    expect((await device.send("PreToolUse", bash("second"))).text).not.toContain("No second.");
    line.restore();
    await until(async () => (await device.send("PreToolUse", bash("second"))).text.includes("No second."));
  });

  it("is private on the disk, and a copy with one changed word is known to be corrupt", async (context) => {
    const { tenant, line, device } = await distantDevice(context);
    await tenant.hook(rule("first"));
    await until(async () => (await device.status()).policy.version === 2);
    const file = join(device.folder, "link", "policy");
    expect(statSync(file).mode & 0o777).toBe(0o600);

    line.cut();
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("first", "other"));
    await device.restart();
    expect((await device.status()).policy).toEqual({ kind: "corrupt" });
    line.restore();
    await until(async () => (await device.status()).policy.version === 2);
  });

  it.for(["device", "ingest"])("stays in force when the %s key is revoked", async (scope, context) => {
    const { tenant, device } = await distantDevice(context);
    await tenant.hook(rule("first"));
    await until(async () => (await device.status()).policy.version === 2);
    const { data: keys } = await tenant.api.get("/v1/keys");
    await tenant.api.delete(`/v1/keys/${keys.find((key) => key.scope === scope).id}`);

    await device.linkIs("revoked");
    await tenant.hook(rule("second"));
    expect((await device.send("PreToolUse", bash("first"))).text).toContain("No first.");
    expect((await device.status()).policy.version).toBe(2);
  });

  it("holds no secret, no URL that the gateway calls, and nothing that another device runs", async () => {
    const tenant = await sharedGateway().tenant();
    const headers = { authorization: "Bearer hidden-literal" };
    await tenant.api.put("/v1/secrets/TOKEN", { value: "hidden-value" });
    await tenant.api.patch("/v1/settings", {
      allowedHttpHookUrls: ["https://hidden.example/*", "http://localhost:1/*"],
    });
    await tenant.hook({ handler: { type: "http", url: "https://hidden.example/a", headers, secret: SIGNING_SECRET } });
    await tenant.hook({ handler: { type: "prompt", prompt: "hidden prompt" } });
    await tenant.hook({ handler: { type: "command", command: "echo hidden" }, device: "other" });
    await tenant.hook({ handler: { type: "http", url: "http://localhost:1/hidden", headers }, device: "raw" });
    await tenant.hook({
      handler: { type: "http", url: "http://localhost:1/own", secret: SIGNING_SECRET },
      device: "raw",
    });
    await tenant.api.put("/v1/inbound", {
      preprocessor: { handler: { type: "http", url: "https://hidden.example/b" } },
    });

    const { text, json } = await (await rawLink(tenant)).policy();
    expect(json.hooks).toHaveLength(5);
    expect(text).toContain("http://localhost:1/own");
    expect(text).not.toContain("hidden");
    expect(text).not.toContain(SIGNING_SECRET);
  });

  it("takes an ingest key and a device key of one name and one tenant", async () => {
    const [tenant, stranger] = await Promise.all([sharedGateway().tenant(), sharedGateway().tenant()]);
    const [own, other, foreign] = await Promise.all([rawLink(tenant), rawLink(tenant, "other"), rawLink(stranger)]);
    const pairs = [
      [own.ingestKey, ""],
      [own.ingestKey, own.ingestKey],
      [own.deviceKey, own.deviceKey],
      [own.ingestKey, other.deviceKey],
      [own.ingestKey, foreign.deviceKey],
    ];
    for (const [key, deviceKey] of pairs) {
      const options = { key, headers: { [HEADER.deviceKey]: deviceKey } };
      const answers = await Promise.all([
        tenant.request("GET", "/v1/link/policy", undefined, options),
        ...["spool", "messages", "run/claude-code/Stop", "headers/claude-code/Stop"].map((path) =>
          tenant.request("POST", `/v1/link/${path}`, {}, options),
        ),
      ]);
      expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403]);
    }
  });

  it("shows the tenant a pause, also one that began in an outage", async (context) => {
    const { line, device } = await distantDevice(context);
    line.cut();
    device.save({ paused: true });
    await device.request("POST", "/v1/pause");
    line.restore();
    await until(async () => (await device.owner.status()).judging?.paused);
    await device.stop();
    await until(async () => !(await device.owner.status()).judging?.connected);
    expect((await device.owner.status()).judging).toEqual({ connected: false, paused: true });
  });
});

describe.concurrent("an installed device beside the lease", () => {
  it("runs the commands that the gateway sends, before and after an owner's client that it leaves alone", async (context) => {
    const { tenant, device } = await distantDevice(context, { hooks: hooksOn("Stop", "echo own >&2; exit 2") });
    const { owner } = device;
    await tenant.hook({ handler: { type: "command", command: "echo proxied >&2; exit 2" } });
    await until(async () => (await owner.status()).online);
    await owner.trustAll();
    await until(async () => (await owner.status()).pendingApprovals.length === 0);
    expect((await owner.send("PreToolUse")).text).toContain("proxied");

    await owner.start();
    await device.restart();
    await device.linkIs("connected");
    expect((await device.send("Stop")).text).toContain("own");
    expect((await owner.send("Stop")).text).toContain("own");
    expect(owner.program.child.exitCode).toBeNull();

    await owner.stop();
    expect((await owner.send("PreToolUse")).text).toContain("proxied");
  });
});
