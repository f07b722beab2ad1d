import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { WebSocket } from "ws";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { deviceFor, hooksOn } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();

async function invited(input = {}) {
  const tenant = await gateway.tenant();
  const invite = await tenant.api.post("/v1/invites", { name: "dev", ...input });
  const join = (body = {}, key = invite.token) => tenant.request("POST", "/v1/join", body, { key });
  const statusOf = async (key) => (await tenant.request("GET", "/v1/whoami", undefined, { key })).status;
  const names = async () => (await tenant.api.list("/v1/devices")).map(({ name }) => name);
  return { tenant, invite, join, statusOf, names };
}

describe.concurrent("an invite", () => {
  it("admits as many as it says, however many come at once, each under a name of its own", async () => {
    const { tenant, join } = await invited({ uses: 3 });
    const answers = await Promise.all(Array.from({ length: 8 }, () => join({ machine: "same-host" })));

    const devices = answers.filter(({ status }) => status === 201).map(({ json }) => json.device);
    expect(new Set(devices).size).toBe(3);
    expect(devices[0]).toMatch(/^dev-same-host-/);
    expect(answers.filter(({ text }) => text.includes("used up"))).toHaveLength(5);
    expect(await tenant.api.list("/v1/invites")).toMatchObject([{ used: 3, state: "used" }]);
  });

  it("never takes the name of another device", async () => {
    const { tenant, join } = await invited();
    await tenant.key("ingest", "dev");
    expect((await join()).json.device).toMatch(/^dev-\w{4}$/);
  });

  it("is no key, and is shown only once", async () => {
    const { tenant, invite, join, statusOf } = await invited();
    expect(await statusOf(invite.token)).toBe(401);
    expect((await tenant.send("PreToolUse", undefined, { key: invite.token })).status).toBe(401);
    await join();
    for (const list of ["invites", "keys"]) {
      expect((await tenant.request("GET", `/v1/${list}`)).text).not.toMatch(/hy_|hash/i);
    }
  });

  it("ends when it expires, is revoked, or loses the key that made it", async () => {
    const { tenant, invite, join } = await invited({ expiresInSeconds: 1 });
    const revoked = await tenant.api.post("/v1/invites", { name: "revoked" });
    expect((await tenant.cli(["invites", "revoke", "revoked"])).code).toBe(0);
    const maker = await tenant.api.post("/v1/keys", { scope: "admin" });
    const orphan = (await tenant.request("POST", "/v1/invites", { name: "orphan" }, { key: maker.key })).json;
    await tenant.api.delete(`/v1/keys/${maker.id}`);
    await until(() => Date.now() > Date.parse(invite.expiresAt));

    expect((await join()).json.error.message).toContain("has expired");
    expect((await join({}, revoked.token)).json.error.message).toContain("has been revoked");
    expect((await join({}, orphan.token)).json.error.message).toContain("a key that has since ended");
    expect((await tenant.cli(["invites"])).stdout).toMatch(/dev +expired +0 of 1.*orphan +orphaned/s);
  });

  it("gives a repeated attempt the same device, until an admin revokes one of its keys", async () => {
    const { tenant, join, statusOf } = await invited();
    const attempt = randomUUID();
    const [first, second] = [(await join({ attempt })).json, (await join({ attempt })).json];
    expect([first.device, second.device]).toEqual(["dev", "dev"]);
    expect([await statusOf(first.ingestKey), await statusOf(second.ingestKey)]).toEqual([401, 200]);
    expect((await join({ attempt: randomUUID() })).status).toBe(401);

    await tenant.api.delete(`/v1/keys/${(await tenant.api.list("/v1/keys")).at(-1).id}`);
    expect((await join({ attempt })).status).toBe(401);
  });

  it("leaves a trail from its maker to its machines' keys", async () => {
    const { tenant, invite, join, statusOf } = await invited();
    const { ingestKey } = (await join()).json;
    expect(await tenant.api.list(`/v1/keys?createdBy=${invite.createdBy}`)).toHaveLength(2);
    await tenant.api.post(`/v1/keys/${invite.id}/revoke-made`);
    expect(await statusOf(ingestKey)).toBe(401);
  });
});

describe.concurrent("removing a device", () => {
  it("ends each of its keys and its link, and no other's", async (context) => {
    const { tenant, join, statusOf, names } = await invited();
    const other = (await join()).json;
    const { device } = await installedFor(context, tenant);
    const { name, ingestKey, deviceKey } = device.connection;
    const viewerKey = await tenant.key("viewer", name);
    await device.linkIs("connected");

    expect((await tenant.cli(["device", "remove", name])).stdout).toContain(`Removed ${name}.`);
    expect(await Promise.all([ingestKey, deviceKey, viewerKey, other.ingestKey].map(statusOf))).toEqual([
      401, 401, 401, 200,
    ]);
    expect(await names()).toEqual(["dev"]);
    await device.linkIs("revoked");
    expect((await tenant.cli(["device", "remove", name])).stderr).toContain("There is no device");
  });

  it("ends its lease, and the name can be given out again", async (context) => {
    const { tenant, device } = await deviceFor(context, { hooks: hooksOn("PreToolUse", "exit 2") });
    const send = (key) => tenant.send("PreToolUse", undefined, { key });
    expect((await send(device.ingestKey)).text).toContain("deny");

    await tenant.api.delete(`/v1/devices/${device.name}`);
    expect(await tenant.api.list("/v1/devices")).toEqual([]);
    expect((await device.program.ended).stderr).toContain("removed");
    expect(await send(await tenant.key("ingest", device.name))).toMatchObject({ status: 200, text: "" });
  });

  it("spares a tenant's last admin key", async () => {
    const { tenant, invite, statusOf } = await invited();
    const [key, ingestKey] = [await tenant.key("admin", "laptop"), await tenant.key("ingest", "laptop")];
    await tenant.api.delete(`/v1/keys/${invite.createdBy}`);
    expect((await tenant.request("DELETE", "/v1/devices/laptop", undefined, { key })).status).toBe(409);
    expect(await statusOf(ingestKey)).toBe(200);
  });

  it("is left to admins, unless a temporary device removes itself", async () => {
    const { tenant, join, names } = await invited({ uses: 2 });
    const [laptop, job] = [(await join()).json, (await join({ graceSeconds: 600 })).json];
    const remove = async ({ device }, { deviceKey: key }) =>
      (await tenant.request("DELETE", `/v1/devices/${device}`, undefined, { key })).status;

    expect([await remove(laptop, laptop), await remove(laptop, job), await remove(job, laptop)]).toEqual([
      403, 403, 403,
    ]);
    expect(await remove(job, job)).toBe(204);
    expect(await names()).toEqual([laptop.device]);
  });

  it("befalls a temporary device that stays away, and not one that is connected", async (context) => {
    const { tenant, join, statusOf, names } = await invited({ uses: 3 });
    const { device: name, ingestKey, deviceKey } = (await join({ graceSeconds: 3 })).json;
    const socket = new WebSocket(`${tenant.url}/v1/link/socket`, {
      headers: { authorization: `Bearer ${ingestKey}`, [HEADER.deviceKey]: deviceKey },
    });
    context.onTestFinished(() => socket.terminate());
    await once(socket, "open");
    socket.send(JSON.stringify({ type: "status", paused: false }));
    const [laptop, killed] = [(await join()).json, (await join({ graceSeconds: 5 })).json];

    await until(async () => (await names()).length < 3, "the absent device to go");
    expect((await names()).sort()).toEqual([name, laptop.device].sort());
    await until(async () => (await statusOf(killed.ingestKey)) === 401, "its key to end");
  });
});
