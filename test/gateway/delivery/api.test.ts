import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, it } from "vitest";
import type { DeliverySummary } from "../../../shared/protocol/delivery.ts";
import { backlog, deliveries, deliveryWith, feed, notify, startHostedLayout, upTo } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const gateway = await startHostedLayout();
afterAll(gateway.stop);

describe.concurrent("the deliveries API", () => {
  it("lists newest first, filters and pages", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const [good, bad] = [await feed(tenant), await feed(tenant, reply.status(400), { retryScheduleMs: [] })];
    const sent = [];
    for (const n of upTo(8)) sent.push(await notify(tenant, n, `session-${n % 4}`));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 8, dead: 8 });

    const all = await tenant.api.list<DeliverySummary>("/v1/deliveries?limit=3");
    expect(all.map(({ traceId }) => traceId)).toEqual(sent.flatMap(({ traceId }) => [traceId, traceId]).reverse());

    const middle = all[7] as DeliverySummary;
    const filters: [string, (delivery: DeliverySummary) => boolean][] = [
      ["status=dead", ({ hookId }) => hookId === bad.hook.id],
      [`hookId=${good.hook.id}`, ({ status }) => status === "succeeded"],
      ["sessionId=session-1", ({ sessionId }) => sessionId === "session-1"],
      [`traceId=${middle.traceId}`, ({ traceId }) => traceId === middle.traceId],
      [`since=${middle.acceptedAt}`, ({ acceptedAt }) => acceptedAt >= middle.acceptedAt],
      [`until=${middle.acceptedAt}`, ({ acceptedAt }) => acceptedAt < middle.acceptedAt],
      [`sender=${middle.sender}&event=Notification`, () => true],
      ["event=Stop", () => false],
    ];
    for (const [query, passes] of filters) expect(await deliveries(tenant, query), query).toEqual(all.filter(passes));
  });

  it("recovers the dead deliveries of a time range, in order", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, reply.status(400), { retryScheduleMs: [] });
    await notify(tenant, 0);
    await sleep(5);
    const since = new Date().toISOString();
    for (const n of [1, 2, 3]) await notify(tenant, n);
    await expect.poll(() => backlog(tenant)).toMatchObject({ dead: 4 });

    audit.answer("");
    expect(await tenant.api.post("/v1/deliveries/recover", { since, hookId: "another" })).toEqual({ recovered: 0 });
    expect(await tenant.api.post("/v1/deliveries/recover", { since })).toEqual({ recovered: 3, stillDead: 1 });
    await expect.poll(() => backlog(tenant)).toMatchObject({ dead: 1, succeeded: 3 });
    expect(audit.numbers()).toEqual([0, 1, 2, 3, 1, 2, 3]);
  });

  it("keeps a tenant's deliveries from other tenants and from ingest keys, and explains bad input", async ({
    expect,
  }) => {
    const [tenant, other] = [await gateway.tenant(), await gateway.tenant()];
    const audit = await feed(tenant);
    await notify(tenant, 1);
    const path = `/v1/deliveries/${(await deliveryWith(tenant, "status=succeeded")).id}`;

    const answers = await Promise.all([
      other.request("GET", path),
      other.request("POST", `${path}/resend`),
      other.request("POST", `/v1/hooks/${audit.hook.id}/pause`),
      tenant.request("GET", "/v1/deliveries/nonsense"),
      tenant.request("GET", path, undefined, { key: await tenant.key("ingest") }),
      tenant.request("GET", "/v1/deliveries?since=yesterday"),
      tenant.request("POST", "/v1/deliveries/recover", { since: "yesterday" }),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 404, 403, 422, 422]);
    expect(await deliveries(other)).toEqual([]);
  });

  it("is there on the command line", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, reply.status(400, "no\u001b[2J"), { name: "audit", retryScheduleMs: [] });
    await notify(tenant, 1);
    const { id, acceptedAt } = await deliveryWith(tenant, "status=dead");
    const cli = async (...args: string[]) => (await tenant.cli(["deliveries", ...args])).stdout;

    expect(await cli("--status", "dead", "--since", "1h")).toMatch(new RegExp(`${id}.*audit.*Dead.*answered 400`));
    const inTokyo = await tenant.cli(["deliveries"], { env: { TZ: "Asia/Tokyo" } });
    expect(inTokyo.stdout).toContain(new Date(acceptedAt).toLocaleString("sv", { timeZone: "Asia/Tokyo" }));
    expect(await cli("show", id)).toContain("no\\u001b[2J");
    await cli("pause", audit.hook.id);
    expect(await cli("recover", "--since", "1h")).toBe(
      'Recovered 1 delivery. Those of "audit" wait until the hook is resumed.\n',
    );
    expect(await cli("status")).toMatch(/^1 pending.*audit .* Paused +\d{4}-/s);

    audit.answer("");
    await cli("resume", audit.hook.id);
    await deliveryWith(tenant, "status=succeeded");
    await cli("resend", id);
    await audit.received(3);
  });
});

describe.concurrent("at the pending limit", () => {
  it("an observer gets 429, a gate gets its verdict, the gap is counted and alerted, and nothing is dropped", async ({
    expect,
  }) => {
    const tenant = await gateway.tenant({ quotas: { pendingBytes: 10_000 } });
    const alerts = await feed(tenant, "", { event: "on_alert" });
    const audit = await feed(tenant);
    const denial = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
    await tenant.hook({ handler: (await startReceiver(denial)).handler });
    await feed(tenant, "", { event: "PreToolUse" });
    await tenant.api.post(`/v1/hooks/${audit.hook.id}/pause`);

    let stored = 0;
    while ((await notify(tenant, stored, `session-${stored}`)).status === 200) expect(++stored).toBeLessThan(16);
    expect(stored).toBeGreaterThan(8);
    const gate = await tenant.send("PreToolUse", bash("x".repeat(2000)));
    expect([gate.status, gate.headers.get("hookyard-delivery"), gate.json]).toMatchObject([200, "refused", denial]);
    expect((await tenant.trace(gate)).hooks[1]).toMatchObject({ outcome: "failed", cause: "not_stored" });
    expect(await backlog(tenant)).toMatchObject({ refused: 2, gaps: [{ events: 2 }] });
    expect((await alerts.received())[0].json).toMatchObject({ alert: "deliveries_refused", severity: "critical" });

    await tenant.api.post(`/v1/hooks/${audit.hook.id}/resume`);
    await audit.received(stored);
    const large = payload("Notification", { message: "x".repeat(8000) });
    await expect.poll(async () => (await tenant.send("Notification", large)).status).toBe(200);
  });
});

it("counts an event that was too large to store as a gap", async ({ expect }) => {
  const tenant = await gateway.tenant();
  const alerts = await feed(tenant, "", { event: "on_alert" });
  await feed(tenant);
  expect((await tenant.send("Notification", { message: "x".repeat(11 * 2 ** 20) })).status).toBe(413);

  expect((await alerts.received())[0].json).toMatchObject({ alert: "deliveries_refused", count: 1 });
  expect(await backlog(tenant)).toMatchObject({ refused: 1, gaps: [{ events: 1 }] });
});

describe.concurrent("retention", () => {
  const large = (n: number) => payload("Notification", { n, message: "x".repeat(200_000) });

  it("frees the space of finished deliveries, and leaves pending ones", async ({ expect }) => {
    const tenant = await gateway.tenant();
    const kept = await feed(tenant, "", { event: "SessionEnd" });
    await tenant.api.post(`/v1/hooks/${kept.hook.id}/pause`);
    await tenant.send("SessionEnd");
    await feed(tenant);
    for (const n of upTo(15)) await tenant.send("Notification", large(n));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 15 });
    const before = await backlog(tenant);

    await tenant.api.patch("/v1/settings", { retention: { days: 0.000_001 } });
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 0, pending: 1 });
    expect(before.storedBytes - (await backlog(tenant)).storedBytes).toBeGreaterThan(2_900_000);
  });

  it("drops the oldest first when over the byte quota", async ({ expect }) => {
    const tenant = await gateway.tenant({ quotas: { traceBytes: 2_000_000 } });
    await feed(tenant);
    const sent = [];
    for (const n of upTo(5)) sent.push((await tenant.send("Notification", large(n))).traceId);

    await expect.poll(async () => (await deliveries(tenant)).map(({ traceId }) => traceId)).toEqual([sent[4], sent[3]]);
  });

  it("with payloads off, keeps a body only until every hook has it", async ({ expect }) => {
    const tenant = await gateway.tenant();
    await tenant.api.patch("/v1/settings", { retention: { payloads: false } });
    await feed(tenant, "private");
    await feed(tenant, (request, response) => reply.status(request.json.n ? 200 : 400)(request, response), {
      retryScheduleMs: [],
    });
    await notify(tenant, 0);
    await notify(tenant, 1);
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 3, dead: 1 });

    await expect.poll(async () => (await deliveryWith(tenant, "status=succeeded")).payload).toBeUndefined();
    const { id } = await deliveryWith(tenant, "status=succeeded");
    expect((await tenant.request("POST", `/v1/deliveries/${id}/resend`)).status).toBe(409);
    expect((await deliveryWith(tenant, "status=dead")).payload).toContain('"n":0');
    expect(JSON.stringify(await deliveries(tenant))).not.toContain("private");
  });
});

it("filters deliveries as it does traces, under the deprecated names too, and pauses a hook by its name", async ({
  expect,
}) => {
  const tenant = await sharedGateway().tenant();
  await feed(tenant, undefined, { name: "audit" });
  for (const session of ["one", "two"]) await tenant.trace(await notify(tenant, 1, session));

  for (const list of ["traces", "deliveries"]) {
    for (const name of ["session", "sessionId"]) {
      expect((await tenant.api.get(`/v1/${list}?${name}=one`)).data).toMatchObject([{ sessionId: "one" }]);
    }
    expect((await tenant.request("GET", `/v1/${list}?sesion=one`)).status).toBe(422);
  }
  expect((await tenant.cli(["deliveries", "pause", "audit"])).stdout).toContain('Paused "audit"');
});
