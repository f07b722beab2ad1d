import { afterAll, it } from "vitest";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { backlog, deliveries, feed, notify } from "../../support/deliveries.ts";
import { startGateway } from "../../support/gateway.ts";
import { bash, payload } from "../../support/payloads.ts";

/** Plays the platform's faults. A session id such as `before 2` names one, and how often it strikes. */
const FAULTS = `
  const struck = new Map();
  const realAccept = Outbox.prototype.accept;
  Outbox.prototype.accept = async function (submissions) {
    const { sessionId } = submissions[0].envelope;
    const [fault, times] = sessionId.split(" ");
    const strikes = (name) => name === fault && struck.set(sessionId, (struck.get(sessionId) ?? 0) + 1).get(sessionId) <= times;

    if (fault === "queue") {
      const queue = this.env.DELIVERY_QUEUE;
      const send = queue.send.bind(queue);
      queue.send = async (message) => (message.tenantId === this.tenantId && strikes("queue")) || send(message);
    }
    if (strikes("before")) this.ctx.abort("A planned restart.");
    const receipts = await realAccept.call(this, submissions);
    if (strikes("after")) await this.ctx.storage.sync().then(() => this.ctx.abort("A planned restart."));
    return receipts;
  };`;

const workersDir = alteredWorkers((source, name) => (name === "hookyard-state.js" ? source + FAULTS : source));
const gateway = await startGateway({ workersDir, log: () => {} });
afterAll(gateway.stop);

// One at a time, because workerd has crashed when several objects aborted at once.
it.for([
  ["its outbox restarts before storing it", "before 1"],
  ["its outbox restarts between storing it and saying so", "after 1"],
  ["its outbox restarts twice", "before 2"],
  ["the Queue loses a message", "queue 1"],
])("an event is stored once and delivered when %s", async ([, fault], { expect }) => {
  const tenant = await gateway.tenant();
  const audit = await feed(tenant);
  expect((await notify(tenant, 1, fault)).status).toBe(200);

  await expect.poll(() => deliveries(tenant)).toMatchObject([{ status: "succeeded" }]);
  expect(audit.numbers()).toEqual([1]);
});

it("an event that cannot be stored is not accepted, and counts as a gap", async ({ expect }) => {
  const tenant = await gateway.tenant();
  await feed(tenant);
  await feed(tenant, "", { event: "PreToolUse" });

  expect((await notify(tenant, 1, "before 100")).status).toBe(500);
  const gate = await tenant.send("PreToolUse", bash("ls", { session_id: "before 100" }));
  expect([gate.status, gate.headers.get("hookyard-delivery")]).toEqual([200, "refused"]);
  await expect.poll(() => backlog(tenant)).toMatchObject({ refused: 2, pending: 0 });
});

it("a refused event counts once when its outbox restarts between counting it and saying so", async ({ expect }) => {
  const tenant = await gateway.tenant({ quotas: { pendingBytes: 10_000 } });
  await feed(tenant);

  const large = payload("Notification", { session_id: "after 2", message: "x".repeat(20_000) });
  expect((await tenant.send("Notification", large)).status).toBe(429);
  expect(await backlog(tenant)).toMatchObject({ refused: 1, gaps: [{ events: 1 }] });
});
