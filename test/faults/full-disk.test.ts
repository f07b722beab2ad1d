import { chmodSync, statfsSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { deny, denyIf } from "../support/answers.ts";
import { backlog, feed, notify, upTo } from "../support/deliveries.ts";
import { prepareDevice } from "../support/device.ts";
import { isRunning, startServe } from "../support/gateway.ts";
import { judgedTenant } from "../support/judged-tenant.ts";
import { bash } from "../support/payloads.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { scratchDir } from "../support/scratch.ts";
import { smallDisk } from "../support/small-disk.ts";
import { until } from "../support/wait.ts";

const SENDERS = 8;
const USES_UP_RESERVE_MS = 4000;

async function gatewayOnSmallDisk() {
  const disk = await smallDisk(64);
  // As for a service, the gateway's log is a file on the same disk.
  const under = [...disk.under, "sh", "-c", 'exec "$@" 2>>"$0"', `${disk.dir}/log`];
  const gateway = await startServe({ dataDir: `${disk.dir}/data`, under });
  onTestFinished(() => gateway.stop().finally(disk.remove));
  return { disk, gateway, tenant: await gateway.tenant() };
}

it("loses no denial and no accepted event, and counts the rest, as the disk fills five times under load", async () => {
  const { disk, gateway, tenant } = await gatewayOnSmallDisk();
  await tenant.hook({ handler: (await startReceiver(denyIf("danger"))).handler });
  const audit = await feed(tenant, "", { event: "PreToolUse" });

  const accepted: number[] = [];
  const refused: number[] = [];
  const wrong: unknown[] = [];
  let sent = 0;
  let isOver = false;
  const load = upTo(SENDERS).map(async (sender) => {
    while (!isOver && wrong.length === 0) {
      const n = sent++;
      const event = bash(n % 2 ? "echo danger" : "ls", { n, session_id: `session ${sender}`, pad: "x".repeat(2000) });
      const answer = await tenant.send("PreToolUse", event).catch((error) => void wrong.push(error));
      if (!answer) return;
      if (answer.status !== 200 || answer.text !== (n % 2 ? JSON.stringify(deny()) : "")) wrong.push(answer);
      (answer.headers.get("hookyard-delivery") === "refused" ? refused : accepted).push(n);
      await sleep(10);
    }
  });
  onTestFinished(() => {
    isOver = true;
  });
  const growth = (list: number[], what: string) => {
    const goal = list.length + 100;
    return until(() => list.length >= goal || wrong.length > 0, what);
  };

  for (const time of upTo(5)) {
    await growth(accepted, "events to be accepted");
    disk.fill();
    await growth(refused, "events to be refused");
    // The outbox's alarm rings on the full disk too.
    await sleep(2500);
    if (time < 4) disk.makeRoom();
  }
  // Nothing is sent once there is room, so delivery has to resume by itself.
  isOver = true;
  await Promise.all(load);
  disk.makeRoom();

  expect(wrong).toEqual([]);
  await expect.poll(() => backlog(tenant)).toMatchObject({ pending: 0, dead: 0 });
  const delivered = new Set(audit.numbers());
  expect(accepted.filter((n) => !delivered.has(n))).toEqual([]);

  // Just as the disk fills, a call can fail after storing its event. Such an event is delivered, and so is no gap.
  const missing = refused.filter((n) => !delivered.has(n)).length;
  expect(refused.length - missing).toBeLessThanOrEqual(5 * SENDERS);
  await expect.poll(() => backlog(tenant)).toMatchObject({ refused: missing });
  expect((await backlog(tenant)).gaps.reduce((total, { events }) => total + events, 0)).toBe(missing);
  expect(gateway.workerdPids.map(isRunning)).toEqual([true, true]);
});

it("lists ten events that came on a full disk as a gap of ten, once there is room", async () => {
  const { disk, tenant } = await gatewayOnSmallDisk();
  await feed(tenant);

  await disk.keepFull(USES_UP_RESERVE_MS);
  for (const n of upTo(10)) expect((await notify(tenant, n)).status).toBeGreaterThanOrEqual(500);
  await sleep(5000);
  disk.makeRoom();

  await expect.poll(() => backlog(tenant)).toMatchObject({ refused: 10, gaps: [{ events: 10 }] });
});

it("delivers what was pending when the disk filled, with no new request", async () => {
  const { disk, tenant } = await gatewayOnSmallDisk();
  const audit = await feed(tenant, reply.status(500), { retryScheduleMs: Array(10).fill(2000) });
  await notify(tenant, 1);
  await audit.received();

  await disk.keepFull(USES_UP_RESERVE_MS + 6000);
  audit.answer("");
  const before = audit.requests.length;
  disk.makeRoom();
  await audit.received(before + 1);
  await expect.poll(() => backlog(tenant)).toMatchObject({ pending: 0, succeeded: 1, refused: 0 });
});

it("judges the events of a tenant that has been idle while the disk stayed full", async () => {
  const { disk, tenant } = await gatewayOnSmallDisk();
  await tenant.hook({ handler: (await startReceiver(denyIf("danger"))).handler });

  // Long enough for idle objects to close their files. Whatever space that frees is taken too.
  await disk.keepFull(15_000);
  expect((await tenant.send("PreToolUse", bash("echo danger"))).json).toEqual(deny());
  expect((await tenant.send("PreToolUse", bash("ls"))).text).toBe("");
});

it("judges the events of a tenant that had sent none since the gateway started", async () => {
  const { disk, gateway, tenant } = await gatewayOnSmallDisk();
  await tenant.hook({ handler: (await startReceiver(denyIf("danger"))).handler });
  await gateway.restart();

  await disk.keepFull(USES_UP_RESERVE_MS);
  expect((await tenant.send("PreToolUse", bash("echo danger"))).json).toEqual(deny());
  expect((await tenant.send("PreToolUse", bash("ls"))).text).toBe("");
});

it.for([
  ["stays full", ":"],
  ["soon has room again", 'until [ "$(stat -f -c %a filler)" -gt 0 ]; do sleep 0.1; done; rm filler'],
])("starts although the disk fills just as the runtime opens its files, and %s", async ([, afterFilling]) => {
  const disk = await smallDisk(64);
  onTestFinished(disk.remove);
  // That moment is too short to hit, so the first process fills the disk and ends as workerd then does.
  const bin = scratchDir({
    workerd: `#!/bin/sh
if mkdir "$0.ran" 2>/dev/null; then cd '${disk.dir}'; cat /dev/zero >filler 2>/dev/null; ${afterFilling}; exit 1; fi
exec '${createRequire(import.meta.url)("workerd").default}' "$@"`,
  });
  chmodSync(`${bin}/workerd`, 0o755);
  const place = { dataDir: `${disk.dir}/data`, under: disk.under };
  const first = await startServe(place);
  const { id, adminKey } = await first.tenant();
  await first.stop();

  const gateway = await startServe({ ...place, env: { MINIFLARE_WORKERD_PATH: `${bin}/workerd` } });
  onTestFinished(gateway.stop);
  expect(gateway.program.stderr).toContain("The disk is full.");
  expect((await gateway.request("GET", "/v1/whoami", undefined, { key: adminKey })).json.tenant).toMatchObject({ id });
});

it("runs command and prompt guards on a full disk, and keeps the count of the gap over a restart", async () => {
  const { disk, gateway, tenant } = await gatewayOnSmallDisk();
  const judged = await judgedTenant(() => JSON.stringify({ ok: false, reason: "The model objects." }), [{}], gateway);
  await tenant.hook({ handler: { type: "command", command: "echo The command objects. >&2; exit 2" } });
  const device = await prepareDevice(tenant);
  onTestFinished(() => device.stop());
  await device.start();
  await device.trustAll();
  const audit = await feed(tenant, "", { event: "PreToolUse" });

  let refused = 0;
  const expectDenials = async (session_id: string) => {
    const event = bash("ls", { session_id });
    const answer = await device.send("PreToolUse", event);
    expect(answer.text).toMatch(/"deny".*The command objects/);
    expect((await judged.tenant.send("PreToolUse", event)).text).toMatch(/"deny".*The model objects/);
    if (answer.headers.get("hookyard-delivery") === "refused") refused++;
  };

  disk.fill();
  await expectDenials("as the disk fills");
  // Long enough for idle objects to close their files.
  await sleep(15_000);
  disk.fill();
  // No object can open its files until the launcher's next look at the disk, a tenth of a second at most.
  await until(() => statfsSync(disk.outside).bavail > 0, "the launcher to free some of its reserve");
  for (const n of upTo(10)) await expectDenials(`session ${n}`);

  await gateway.restart();
  await expect.poll(async () => (await tenant.api.list("/v1/devices"))[0]).toMatchObject({ online: true });
  await expectDenials("after the restart");
  expect(refused).toBeGreaterThanOrEqual(11);
  expect(await backlog(tenant)).toMatchObject({ refused });

  disk.makeRoom();
  await until(async () => !(await device.send("PreToolUse")).headers.has("hookyard-delivery"), "an accepted event");
  await audit.received();
});
