import { closeSync, existsSync, openSync, readdirSync, readFileSync, rmSync, truncateSync, writeSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startGateway, type TestTenant } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { openSocket } from "../../support/raw-device.ts";

const PAGE_BYTES = 4096;

const log = [];
let gateway: Awaited<ReturnType<typeof startGateway>>;
let tenants: Record<string, TestTenant>;

const holds = (file, nameParts) => readFileSync(file, "latin1").includes(JSON.stringify(nameParts));

/** Moves the pages of SQLite's write-ahead log into the database, which until then holds next to nothing. */
function checkpoint(database) {
  const wal = `${database}-wal`;
  if (!existsSync(wal)) return;
  const [pages, file] = [readFileSync(wal), openSync(database, "r+")];
  for (let frame = 32; frame < pages.length; frame += 24 + PAGE_BYTES) {
    writeSync(file, pages, frame + 24, PAGE_BYTES, (pages.readUInt32BE(frame) - 1) * PAGE_BYTES);
  }
  closeSync(file);
  rmSync(wal);
}

/** Cuts short the database of the object of this class that has these parts in its name. */
function damage(className, nameParts, bytes = 3 * PAGE_BYTES) {
  const files = readdirSync(gateway.dataDir, { recursive: true, encoding: "utf8" })
    .filter((file) => file.includes(`-${className}/`) && /\.sqlite(-wal)?$/.test(file))
    .map((file) => join(gateway.dataDir, file))
    .filter((file) => holds(file, nameParts) && !holds(file, ["root"]));
  const database = files[0].replace(/-wal$/, "");
  checkpoint(database);
  truncateSync(database, bytes);
}

beforeAll(async () => {
  gateway = await startGateway();
  const names = ["whole", "cut", "emptied", "badDevice", "badLog", "badDirectory"];
  const made = names.map(async (name) => {
    const tenant = await gateway.tenant({ name });
    for (const device of ["a", "b"])
      await (await openSocket(tenant.url, await tenant.key("device", device))).register();
    await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "one" })));
    return [name, tenant];
  });
  tenants = Object.fromEntries(await Promise.all(made));
  await gateway.stop();

  damage("Tenant", [tenants.cut.id]);
  damage("Tenant", [tenants.emptied.id], 0);
  damage("Device", [tenants.badDevice.id, "a"]);
  damage("Log", [tenants.badLog.id]);
  damage("Directory", [tenants.badDirectory.id]);
  const port = Number(new URL(gateway.url).port);
  gateway = await startGateway({ dataDir: gateway.dataDir, port, log: (line) => log.push(line) });
}, 60_000);

afterAll(() => gateway.stop());

const listed = async () => (await gateway.operator.list("/v1/tenants")).map(({ name }) => name);

it("lists the other tenants beside a damaged one, and names that one in the log", async () => {
  expect(await listed()).toContain("whole");
  await expect.poll(() => log.join()).toContain(tenants.cut.id);
  await expect.poll(() => log.join()).toContain(tenants.emptied.id);
});

it("lists a tenant's devices beside a damaged one", async () => {
  expect(await tenants.badDevice.api.list("/v1/devices")).toMatchObject([
    { name: "a", online: false },
    { name: "b", lease: { seconds: 600 } },
  ]);
});

it("erases a session without calling a device that ran nothing for it", async () => {
  await tenants.badDevice.api.delete("/v1/sessions/one");
  expect(await tenants.badDevice.api.list("/v1/traces")).toEqual([]);
});

it("erases what it can of a session beside a damaged object, and says that some is left", async () => {
  const { status, json } = await tenants.badDirectory.request("DELETE", "/v1/sessions/one");
  expect([status, json.error.message]).toEqual([503, expect.stringContaining("directory")]);
  expect(await tenants.badDirectory.api.list("/v1/traces")).toEqual([]);
});

it("revokes the key of a damaged device", async () => {
  const { api } = tenants.badDevice;
  const { id } = (await api.list("/v1/keys")).find(({ device }) => device === "a");
  await api.delete(`/v1/keys/${id}`);
  expect(await api.list("/v1/keys")).not.toContainEqual(expect.objectContaining({ id }));
});

it.each(["cut", "emptied", "badDevice", "badLog"])("deletes the damaged tenant %s", async (name) => {
  const { id } = tenants[name];
  await gateway.operator.delete(`/v1/tenants/${id}`);
  expect(await listed()).not.toContain(name);
  expect((await tenants[name].request("GET", "/v1/whoami")).status).not.toBe(200);
});

it("stops the keys of a tenant whose directory is damaged, and says that data may be left", async () => {
  const tenant = tenants.badDirectory;
  await expect(gateway.operator.delete(`/v1/tenants/${tenant.id}`)).rejects.toThrow("some data may be left");
  expect((await tenant.request("GET", "/v1/whoami")).status).toBe(401);
});
