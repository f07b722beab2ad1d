import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { ListedTrace, Stats } from "../../../shared/protocol/activity.ts";
import { sharedGateway, startGateway, type TestTenant } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const idsOf = async (tenant: TestTenant, query = {}) =>
  (await tenant.api.list<ListedTrace>("/v1/traces", query)).map(({ id }) => id);
const countOf = async (tenant: TestTenant) => (await tenant.api.get<Stats>("/v1/stats")).total.count;

async function storedBytes(tenant: TestTenant) {
  const { text } = await tenant.request("GET", "/v1/metrics");
  return Number(/^hookyard_trace_storage_bytes\S* (\d+)$/m.exec(text)?.[1]);
}

async function sendLarge(tenant: TestTenant, count: number) {
  const ids = [];
  for (let index = 0; index < count; index++)
    ids.push((await tenant.send("PreToolUse", bash("x".repeat(50_000)))).traceId);
  await until(async () => (await countOf(tenant)) === count, `${count} traces`);
  return ids;
}

describe.concurrent("retention", () => {
  it("stays within the byte quota by dropping the oldest traces, and keeps their counts", async () => {
    const quota = 1_000_000;
    const tenant = await sharedGateway().tenant({ quotas: { traceBytes: quota } });
    const sent = await sendLarge(tenant, 60);

    const kept = await idsOf(tenant);
    expect(kept.length).toBeGreaterThan(10);
    expect(kept).toEqual(sent.slice(-kept.length).reverse());
    expect(await idsOf(tenant, { event: "PreToolUse" })).toEqual(kept);
    expect(await storedBytes(tenant)).toBeLessThanOrEqual(quota);
  });

  it("keeps only the metadata of an event that was being judged when payloads were switched off", async () => {
    const tenant = await sharedGateway().tenant();
    let release = () => {};
    const slow = await startReceiver(() => new Promise<void>((resolve) => (release = resolve)));
    await tenant.hook({ handler: slow.handler });
    const earlier = await tenant.trace(await tenant.send("UserPromptSubmit", { prompt: "private" }));
    const late = tenant.send("PreToolUse", bash("cat private"));
    await slow.received();

    await tenant.api.patch("/v1/settings", { retention: { payloads: false } });
    await tenant.trace(earlier.id, ({ payload }) => payload === undefined);
    release();
    const stored = await tenant.trace(await late, ({ payload }) => payload === undefined);
    expect(JSON.stringify(stored)).not.toContain("private");
    expect(await countOf(tenant)).toBe(2);
  });

  it("applies a lowered quota without waiting for an event", async () => {
    const gateway = sharedGateway();
    const tenant = await gateway.tenant();
    await sendLarge(tenant, 20);

    await gateway.operator.patch(`/v1/tenants/${tenant.id}`, { quotas: { traceBytes: 400_000 } });
    await until(async () => (await storedBytes(tenant)) <= 400_000, "the log to shrink");
  });
});

describe("on disk", () => {
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  beforeAll(async () => {
    gateway = await startGateway();
  });
  afterAll(() => gateway.stop());

  const logFiles = () =>
    readdirSync(gateway.dataDir, { recursive: true, encoding: "utf8" }).filter((file) => /-Log\b/.test(file));

  function logBytes() {
    return logFiles().reduce(
      (sum, file) => sum + (statSync(join(gateway.dataDir, file), { throwIfNoEntry: false })?.size ?? 0),
      0,
    );
  }

  it("gives the space back when traces expire, and goes on recording", async () => {
    const tenant = await gateway.tenant();
    const [first] = await sendLarge(tenant, 40);
    const { liveCursor } = await tenant.api.get<{ liveCursor: string }>("/v1/traces");
    expect(logBytes()).toBeGreaterThan(2_000_000);

    await tenant.api.patch("/v1/settings", { retention: { days: 1 / 86_400 } });
    await expect.poll(logBytes).toBeLessThan(200_000);
    expect((await tenant.request("GET", `/v1/traces/${first}`)).status).toBe(404);
    expect(await idsOf(tenant)).toEqual([]);

    await tenant.api.patch("/v1/settings", { retention: null });
    const { traceId } = await tenant.send("Stop");
    expect(await tenant.api.get("/v1/traces/live", { cursor: liveCursor })).toMatchObject({ data: [{ id: traceId }] });
  });

  it("overwrites an erased session's traces", async () => {
    const tenant = await gateway.tenant();
    const send = (session_id: string) => tenant.send("PreToolUse", bash(`${session_id} `.repeat(2000), { session_id }));
    for (let round = 0; round < 10; round++) await Promise.all([send("ERASED"), send("REMAINING")]);
    await until(async () => (await countOf(tenant)) === 20, "the traces");
    await tenant.api.delete("/v1/sessions/ERASED");

    // An object that goes idle merges its write-ahead log into the database.
    await until(() => !logFiles().some((file) => /\w{64}\.sqlite-wal$/.test(file)), "the logs to go idle");
    const databases = logFiles().filter((file) => file.endsWith(".sqlite"));
    const disk = databases.map((file) => readFileSync(join(gateway.dataDir, file), "latin1")).join();
    expect(disk.split("REMAINING").length).toBeGreaterThan(19_000);
    // The part of a row that lies in a page which SQLite has split may remain.
    expect(disk.split("ERASED").length).toBeLessThan(4000);
    expect(await idsOf(tenant, { session: "REMAINING", text: "remaining remaining" })).toHaveLength(10);
  });

  it("finds and counts after a restart what was stored before it", async () => {
    const tenant = await gateway.tenant();
    const { id } = await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "kept" })));

    await gateway.stop();
    gateway = await startGateway({ dataDir: gateway.dataDir, port: Number(new URL(gateway.url).port) });
    await expect.poll(() => idsOf(tenant, { session: "kept" })).toEqual([id]);
    expect(await countOf(tenant)).toBe(1);
  });
});
