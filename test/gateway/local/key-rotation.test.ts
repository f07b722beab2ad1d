import { createDecipheriv, createHmac } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { deliveryWith, feed, notify } from "../../support/deliveries.ts";
import { hooksOn, startDevice } from "../../support/device.ts";
import { startServe } from "../../support/gateway.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { TestTenant } from "../../support/tenant.ts";

/** How many ciphertexts anywhere in the files, in use or not, a key opens. GCM decrypts a start without its tag. */
function openedBy(key: string, tenantId: string, objectsDir: string) {
  const tenantKey = createHmac("sha256", key).update(`seal:${tenantId}`).digest();
  const starts = readdirSync(objectsDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .flatMap((bytes) => [...bytes.matchAll(/(?=([A-Za-z0-9+/]{64}))/g)].map(([, start]) => start));
  return [...new Set(starts)].filter((start) => {
    const bytes = Buffer.from(start, "base64");
    const text = createDecipheriv("aes-256-gcm", tenantKey, bytes.subarray(0, 12)).update(bytes.subarray(28));
    return /^[{[]"[ -~]+$/.test(text.toString("latin1"));
  }).length;
}

it("keeps keys, secrets, history and pending deliveries, and leaves nothing that the old key opens", async (context) => {
  const first = await startServe();
  onTestFinished(first.stop);
  const { dataDir } = first;
  const currentKey = () => readFileSync(join(dataDir, "encryption-key"), "utf8").trim();
  const oldKey = currentKey();
  const [tenant, guard] = await Promise.all([first.tenant(), startReceiver()]);
  for (const value of ["an earlier, longer value".repeat(200), "s3cret"]) {
    await tenant.api.put("/v1/secrets/TOKEN", { value });
  }
  await tenant.hook({ handler: { ...guard.handler, headers: { "x-token": "$TOKEN" }, allowedEnvVars: ["TOKEN"] } });
  const audit = await feed(tenant, reply.status(400), { retryScheduleMs: Array(20).fill(2000) });
  await notify(tenant, 1);
  await audit.received();

  // A device's own hook travels with its delivery, encrypted. This one waits for its device to come back.
  const hooks = hooksOn("Notification", "echo ran >> ran.txt");
  const device = await startDevice(tenant, { hooks });
  context.onTestFinished(() => device.stop());
  await device.program.stop("SIGKILL");
  await notify(tenant, 2, "other", { key: device.ingestKey });
  await first.stop();
  for (const kind of ["Tenant", "Outbox"]) {
    expect(openedBy(oldKey, tenant.id, join(dataDir, `objects/hookyard-state-${kind}`)), kind).toBeGreaterThan(0);
  }

  const second = await startServe({ dataDir, args: ["--rotate-key"] });
  onTestFinished(second.stop);
  expect(currentKey()).not.toBe(oldKey);
  expect(openedBy(oldKey, tenant.id, join(dataDir, "objects"))).toBe(0);

  const again = new TestTenant(second.url, tenant.id, tenant.adminKey);
  await again.send("PreToolUse");
  expect(guard.requests[0].headers["x-token"]).toBe("s3cret");
  expect(await again.api.get("/v1/versions/2")).toMatchObject({ changes: expect.arrayContaining([expect.anything()]) });
  audit.answer("");
  await deliveryWith(again, `status=succeeded&hook=${audit.hook.id}`);
  const back = await startDevice(again, { root: device.root, hooks });
  context.onTestFinished(() => back.stop());
  await expect.poll(() => readdirSync(device.root)).toContain("ran.txt");
});
