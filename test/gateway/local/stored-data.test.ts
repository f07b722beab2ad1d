import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Webhook } from "standardwebhooks";
import { expect, it, onTestFinished } from "vitest";
import { CONNECTION_FILES, connectionId } from "../../../client/base/connections.ts";
import { eventsIn, SIGNING_SECRET } from "../../support/deliveries.ts";
import { startDistance } from "../../support/distance.ts";
import { fire } from "../../support/forwarders.ts";
import { startGateway } from "../../support/gateway.ts";
import { startIn } from "../../support/installed-device.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reservePort } from "../../support/ports.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { deviceIn } from "../../support/supervised.ts";
import { joinTeam } from "../../support/team.ts";
import { TestTenant } from "../../support/tenant.ts";

const FIXTURES = fileURLToPath(new URL("../../fixtures", import.meta.url));

const formatsOf = (kind) => readdirSync(FIXTURES).flatMap((name) => name.match(`^${kind}-(\\d+)`)?.[1] ?? []);

function unpack(name, folder) {
  mkdirSync(folder, { recursive: true });
  execFileSync("tar", ["-xmzf", join(FIXTURES, `${name}.tar.gz`), "-C", folder]);
}

async function openData(format) {
  const dataDir = scratchDir();
  unpack(`format-${format}`, dataDir);
  const gateway = await startGateway({ dataDir });
  onTestFinished(gateway.stop);
  return { gateway, ...JSON.parse(readFileSync(join(dataDir, "expected.json"), "utf8")) };
}

async function expectReads(tenant, reads) {
  for (const [path, expected] of Object.entries(reads)) {
    expect(await tenant.api.get(`/v1/${path}`), path).toMatchObject(expected);
  }
}

/** A stored home, pointed at a gateway and a port of this run. */
async function openHome(format, url) {
  const home = scratchDir();
  unpack(`home-${format}`, join(home, ".hookyard"));
  const { folder, connection: stored } = deviceIn(home);
  expect(basename(folder)).toBe(connectionId(stored));
  const connection = { ...stored, url, port: await reservePort() };
  writeFileSync(join(folder, CONNECTION_FILES.record), JSON.stringify(connection));
  renameSync(folder, join(dirname(folder), connectionId(connection)));
  return home;
}

it.each(formatsOf("format"))("opens a data folder of format %s whole", async (format) => {
  const { gateway, id, adminKey, ingestKey: key, reads } = await openData(format);
  const tenant = new TestTenant(gateway.url, id, adminKey);

  expect(await gateway.operator.list("/v1/tenants")).toContainEqual(expect.objectContaining({ id }));
  await expectReads(tenant, reads);

  // What the API does not show has to prove itself: secrets, session state, a device's guard and deliveries' bodies.
  const receiver = await startReceiver();
  const hooks = Object.fromEntries(reads.hooks.data.map((hook) => [hook.name, `/v1/hooks/${hook.id}`]));
  for (const path of [hooks.guard, hooks.audit]) await tenant.api.patch(path, { handler: { url: receiver.url } });

  const trace = await tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id: "stored" }), { key }));
  expect(trace.hooks).toMatchObject([{ outcome: "answered" }, { skipReason: "once" }]);
  expect(receiver.requests.pop().headers.token).toBe("a stored secret");
  expect((await tenant.send("UserPromptSubmit", undefined, { key })).json.reason).toContain("device offline");

  await tenant.api.post(`${hooks.audit}/resume`);
  const verified = () =>
    receiver.requests.map(({ text, headers }) => new Webhook(SIGNING_SECRET).verify(text, headers).n);
  // The one that was pending needs no resend.
  await expect.poll(verified).toEqual([2]);
  for (const delivery of reads.deliveries.data) await tenant.api.post(`/v1/deliveries/${delivery.id}/resend`);
  await expect.poll(() => new Set(verified())).toEqual(new Set([0, 1, 2]));
});

it.each(formatsOf("home"))("opens a team's data and a machine's home of format %s whole", async (format) => {
  const { gateway, team } = await openData(format);
  const tenant = new TestTenant(gateway.url, team.id, team.adminKey);
  await expectReads(tenant, team.reads);
  expect((await tenant.request("GET", "/v1/hooks", undefined, { key: team.viewerKey })).status).toBe(200);
  expect((await tenant.request("GET", "/v1/keys", undefined, { key: team.viewerKey })).status).toBe(403);
  expect((await tenant.send("Stop", undefined, { key: team.expiringKey })).status).toBe(200);

  // With no line to the gateway, each answer has to come from the home.
  const line = await startDistance(gateway.url, { roundTripMs: 0 });
  onTestFinished(line.close);
  line.cut();
  const device = await startIn(await openHome(format, line.url));
  onTestFinished(() => device.program.stop());
  expect((await device.send("PreToolUse")).text).toContain("The published guard objects.");
  expect((await device.send("UserPromptSubmit")).text).toContain("The approved version objects.");
  expect((await device.send("PostToolUse", payload("PostToolUse", { session_id: "stored" }))).text).toBe("");
  expect((await device.send("PostToolUse", payload("PostToolUse", { session_id: "new" }))).text).toContain(
    "Only once.",
  );

  // Two events were pending at the gateway, and two were in the spool.
  line.restore();
  const receiver = await startReceiver();
  const feed = `/v1/hooks/${team.reads.hooks.data.find(({ name }) => name === "batched").id}`;
  await tenant.api.patch(feed, { handler: { url: receiver.url } });
  await tenant.api.post(`${feed}/resume`);
  await expect.poll(() => receiver.requests.flatMap(eventsIn).map((event) => event.payload.n)).toEqual([0, 1, 2, 3]);
  expect(receiver.requests[0].json.length).toBeGreaterThan(1);
  await expect.poll(() => tenant.api.list("/v1/traces?event=Notification&sender=laptop")).toHaveLength(4);

  // A newcomer can only get the published files from the gateway.
  await expect(joinTeam(gateway, team.spentInvite)).rejects.toThrow(/used/);
  const { home } = await joinTeam(gateway, team.openInvite);
  expect(await fire(home, "PreToolUse", bash("ls"))).toContain("The published guard objects.");
});

it("tells a file's changes from edits in a source that was stored without a baseline", async () => {
  const { gateway, id, adminKey, reads } = await openData(1);
  const tenant = new TestTenant(gateway.url, id, adminKey);
  const path = `/v1/hooks/${reads.hooks.data[0].id}`;
  await tenant.api.patch(path, { onFailure: "block", handler: { command: "make strict" } });

  const hooks = { Stop: [{ hooks: [{ type: "command", command: "make check", timeout: 5 }] }] };
  await tenant.request("POST", "/v1/hooks/import?source=team", { hooks });
  expect(await tenant.api.get(path)).toMatchObject({
    onFailure: "block",
    timeoutMs: 5000,
    handler: { command: "make strict" },
  });
});
