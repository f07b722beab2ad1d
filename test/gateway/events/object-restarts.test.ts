import { afterAll, expect, it } from "vitest";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { startGateway } from "../../support/gateway.ts";
import { openSocket } from "../../support/raw-device.ts";

/** Restarts each object under its first calls of a method, as a deploy would, and says so. */
const RESTARTS = `
  function restartUnder(Class, method, times) {
    const real = Class.prototype[method];
    const calls = new Map();
    Class.prototype[method] = async function (...args) {
      const id = String(this.ctx.id);
      if (calls.set(id, (calls.get(id) ?? 0) + 1).get(id) > times) return real.apply(this, args);
      console.log("restarted under " + method + " of " + this.tenantId);
      this.ctx.abort("A planned restart.");
    };
  }
  restartUnder(Tenant, "lease", 2);
  restartUnder(Device, "hooks", 1);`;

const log: string[] = [];
const workersDir = alteredWorkers((source, name) => (name === "hookyard-state.js" ? source + RESTARTS : source));
const gateway = await startGateway({ workersDir, log: (line) => log.push(line) });
afterAll(gateway.stop);

const restarts = (method: string, { id }: { id: string }) =>
  log.filter((line) => line.includes(`restarted under ${method} of ${id}`)).length;

it("a gate with no hooks stays open when its tenant's object restarts twice in a row", async () => {
  const tenant = await gateway.tenant();
  expect(await tenant.send("PreToolUse")).toMatchObject({ status: 200, text: "" });
  await expect.poll(() => restarts("lease", tenant)).toBe(2);
});

it("a gate with no hooks stays open when the sender's device object restarts", async () => {
  const tenant = await gateway.tenant();
  await expect.poll(async () => (await tenant.send("PreToolUse")).text).toBe("");
  const [deviceKey, key] = await Promise.all([tenant.key("device", "laptop"), tenant.key("ingest", "laptop")]);
  const device = await openSocket(tenant.url, deviceKey);
  await device.register({
    hooks: [{ id: "other", name: "other", event: "Stop", handler: { type: "command", command: "true" } }],
  });

  expect(await tenant.send("PreToolUse", undefined, { key })).toMatchObject({ status: 200, text: "" });
  await expect.poll(() => restarts("hooks", tenant)).toBe(1);
  device.drop();
});
