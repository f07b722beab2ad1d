import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { newId } from "../../../shared/protocol/ids.ts";
import { backlog, deliveries, eventsIn, feed, notify, SIGNING_SECRET, upTo } from "../../support/deliveries.ts";
import { prepareDevice } from "../../support/device.ts";
import { sharedGateway, startGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { rawLink } from "../../support/link.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply } from "../../support/receiver.ts";

const gateway = sharedGateway();

const NEVER_MS = 300_000;
const numbersIn = (request) => eventsIn(request).map(({ payload }) => payload.n);

/** A feed whose batches go only when they are full, and a way to send it events as a device would. */
async function batchedFeed(maxEvents: number, script?, fields = {}) {
  const tenant = await gateway.tenant();
  const audit = await feed(tenant, script, { batch: { maxEvents, maxWaitMs: NEVER_MS }, ...fields });
  const link = await rawLink(tenant);
  let segment = 0;
  const upload = (events: (number | { n: number; session_id: string } | string)[]) => {
    const records = events.map((event) => {
      const value = typeof event === "object" ? event : { n: event, session_id: "session" };
      const body = typeof event === "string" ? event : JSON.stringify(value);
      const about = { agent: "claude-code", event: "Notification", sessionId: value.session_id, traceId: newId("trc") };
      const head = { type: "deliveries", ...about, hookIds: [audit.hook.id], payloadBytes: body.length };
      return `\x1e${JSON.stringify(head)}\n${body}`;
    });
    return link.post(`spool?run=one&segment=${segment++}&sentAtMs=${Date.now()}`, Buffer.from(records.join("")));
  };
  const shown = async () => {
    const listed = (await deliveries(tenant, "limit=100")).toSorted((a, b) => a.sequence - b.sequence);
    return Promise.all(listed.map(({ id }) => tenant.api.get(`/v1/deliveries/${id}`)));
  };
  return { tenant, audit, upload, shown };
}

describe("a batch", () => {
  it("is signed once, and each of its events keeps its id, its status and its payload", async () => {
    const { tenant, audit, upload, shown } = await batchedFeed(3, "thanks");
    await upload(upTo(7));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 6, pending: 1 });
    expect(audit.requests.map(numbersIn)).toEqual([
      [0, 1, 2],
      [3, 4, 5],
    ]);

    const records = audit.requests.flatMap(({ text, headers }) => new Webhook(SIGNING_SECRET).verify(text, headers));
    const kept = await shown();
    expect(kept.slice(0, 6)).toMatchObject(records.map(({ id }) => ({ id, attempts: [{ response: "thanks" }] })));
    expect(kept.map(({ payload }) => JSON.parse(payload).n)).toEqual(upTo(7));
    const [first, second] = audit.requests.map(({ headers }) => headers);
    expect(first["webhook-id"]).not.toBe(second["webhook-id"]);
    expect([first["hookyard-batch-events"], first["hookyard-sender"]]).toEqual(["3", undefined]);

    await tenant.api.post(`/v1/deliveries/${kept[1].id}/resend`);
    expect(numbersIn((await audit.received(3))[2])).toEqual([1, 6]);
  });

  it.for([300, 2500])("that does not fill goes after its maxWaitMs of %d", async (maxWaitMs) => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, "", { batch: { maxWaitMs } });
    const sentAtMs = Date.now();
    await notify(tenant, 1);
    expect((await audit.received())[0].atMs - sentAtMs).toBeGreaterThanOrEqual(maxWaitMs);
  });

  it("holds 256 KB of payloads, or one larger event", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, "", { batch: { maxWaitMs: NEVER_MS } });
    for (const [n, size] of [100_000, 100_000, 100_000, 2_000_000].entries()) {
      await tenant.send("Notification", payload("Notification", { n, message: "x".repeat(size) }));
    }
    expect((await audit.received(3)).map(numbersIn)).toEqual([[0, 1], [2], [3]]);
  });

  it("is split by a 413, in order and without using a retry", async () => {
    const limited = (request, response) => reply.status(request.json.length > 3 ? 413 : 200)(request, response);
    const { tenant, audit, upload } = await batchedFeed(20, limited, { retryScheduleMs: [] });
    await upload(upTo(20));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 20 });
    expect(
      audit.requests
        .map(numbersIn)
        .filter(({ length }) => length <= 3)
        .flat(),
    ).toEqual(upTo(20));
  });

  it.for([400, 403, 413, 422, 500])("with an event that gets %d loses that one alone", async (status) => {
    const picky = (request, response) => reply.status(numbersIn(request).includes(5) ? status : 200)(request, response);
    const { tenant, audit, upload, shown } = await batchedFeed(16, picky, { retryScheduleMs: [10] });
    await upload(upTo(16));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 15, dead: 1, pending: 0 });

    expect((await shown())[5]).toMatchObject({ status: "dead", lastAttempt: { httpStatus: status } });
    const taken = audit.requests.map(numbersIn).filter((numbers) => !numbers.includes(5));
    expect(taken.flat()).toEqual(upTo(16).toSpliced(5, 1));
    expect(audit.requests.length).toBeLessThan(14);
  });

  it("is retried whole, under the same id, when the receiver is down", async () => {
    const { tenant, audit, upload } = await batchedFeed(10, reply.inTurn(reply.status(503), ""), {
      retryScheduleMs: [10],
    });
    await upload(upTo(10));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 10 });
    expect(audit.requests.map(numbersIn)).toEqual([upTo(10), upTo(10)]);
    expect(new Set(audit.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
  });

  it("with ordered holds back the sessions that were in a failed one, and no other", async () => {
    const fields = { ordered: true, retryScheduleMs: [600_000] };
    const { tenant, audit, upload } = await batchedFeed(2, reply.inTurn(reply.status(503), ""), fields);
    await upload(upTo(4));
    await audit.received();
    await upload([8, 9].map((n) => ({ n, session_id: "another" })));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 2, pending: 4 });

    await tenant.api.post(`/v1/hooks/${audit.hook.id}/retry`);
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 6 });
    expect(audit.requests.flatMap(numbersIn)).toEqual([0, 1, 8, 9, 0, 1, 2, 3]);
  });

  it("cannot be given a false record by a device", async () => {
    const { tenant, audit, upload } = await batchedFeed(2);
    await upload([1, '{"n":2}},{"sender":"someone else","payload":{"n":3}', 4]);
    expect(numbersIn((await audit.received())[0])).toEqual([1, 4]);
    expect(await backlog(tenant)).toMatchObject({ refused: 1 });
  });
});

describe("events that were stored together", () => {
  it("are erased by session", async () => {
    const { tenant, upload, shown } = await batchedFeed(100);
    await upload(upTo(6).map((n) => ({ n, session_id: n % 2 ? "erased" : "kept" })));
    await tenant.api.delete("/v1/sessions/erased");
    expect((await shown()).map(({ payload }) => JSON.parse(payload).n)).toEqual([0, 2, 4]);
    expect(await backlog(tenant)).toMatchObject({ pending: 3 });
  });

  it("lose their payloads, and expire, each in its own time", async () => {
    const { tenant, audit, upload, shown } = await batchedFeed(2);
    await upload(upTo(3));
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 2, pending: 1 });
    await tenant.api.post(`/v1/hooks/${audit.hook.id}/pause`);

    const payloads = async () => (await shown()).map(({ payload }) => payload && JSON.parse(payload).n);
    await tenant.api.patch("/v1/settings", { retention: { payloads: false } });
    await expect.poll(payloads).toEqual([undefined, undefined, 2]);
    await tenant.api.patch("/v1/settings", { retention: { days: 0.000_001 } });
    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 0, pending: 1 });

    await tenant.api.post(`/v1/hooks/${audit.hook.id}/resume`);
    await expect.poll(() => audit.requests.flatMap(numbersIn)).toEqual(upTo(3));
  });
});

it.concurrent.for([
  ["a block", "PreToolUse", bash("git push --force", { n: 2 })],
  ["the end of a turn", "Stop", payload("Stop", { n: 2 })],
])("a device keeps tool calls for their batch, until %s", async ([, event, body], context) => {
  const tenant = await gateway.tenant();
  await tenant.hook({ handler: { type: "rule", runs: ["git push --force"] } });
  await feed(tenant, "", { event: "*", batch: { maxWaitMs: NEVER_MS } });
  const { device } = await installedFor(context, tenant);
  await device.linkIs("connected");
  await device.send("PreToolUse", bash("ls", { n: 1 }));

  // Three times as long as a spool takes otherwise. A slow machine can only make this pass.
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect(await deliveries(tenant)).toEqual([]);
  await device.send(event, body);
  await context.expect.poll(() => backlog(tenant)).toMatchObject({ pending: 2 });
});

it.concurrent("a batch for localhost holds one sender's events, and goes to that sender's machine", async (context) => {
  const remote = await startGateway({ vars: { ALLOW_NETWORK: "" } });
  context.onTestFinished(remote.stop);
  const tenant = await remote.tenant();
  const audit = await feed(tenant, "", { batch: { maxEvents: 4, maxWaitMs: NEVER_MS } });
  const devices = await Promise.all(["one", "two"].map((name) => prepareDevice(tenant, { name })));
  for (const device of devices) {
    context.onTestFinished(() => device.stop());
    await device.start();
    await device.trustAll();
  }
  for (const device of [...devices, ...devices]) await device.send("Notification");

  const senders = (await audit.received(2)).map(({ json }) => json.map(({ sender }) => sender).join());
  expect(senders.sort()).toEqual(["one,one", "two,two"]);
});
