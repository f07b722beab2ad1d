import { expect, it, onTestFinished } from "vitest";
import { alteredWorkers } from "../support/altered-workers.ts";
import { backlog, feed, notify } from "../support/deliveries.ts";
import { startGateway } from "../support/gateway.ts";

/** Cloudflare can end an invocation at any point, and its outbox is not told. */
const LOSES_FIRST_SETTLEMENT = `
  let isLost = false;
  const realSettle = Outbox.prototype.settle;
  Outbox.prototype.settle = async function (...args) {
    if (isLost) return realSettle.apply(this, args);
    isLost = true;
  };`;

it("repeats a claim that is never settled, in order, and serves other sessions meanwhile", async () => {
  const alter = (source, name) => (name === "hookyard-state.js" ? source + LOSES_FIRST_SETTLEMENT : source);
  const gateway = await startGateway({ workersDir: alteredWorkers(alter) });
  onTestFinished(gateway.stop);
  const tenant = await gateway.tenant();
  const audit = await feed(tenant);
  await notify(tenant, 1);
  await audit.received();
  await notify(tenant, 2);
  await notify(tenant, 9, "another session");

  await expect.poll(() => backlog(tenant), { timeout: 90_000 }).toMatchObject({ succeeded: 3, pending: 0 });
  expect(audit.numbers()).toEqual([1, 9, 1, 2]);
}, 120_000);
