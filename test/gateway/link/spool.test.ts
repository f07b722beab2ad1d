import { once } from "node:events";
import { appendFileSync, readdirSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { MAX_SPOOL_BYTES } from "../../../client/device/gateway-link/spool/index.ts";
import { newId, timeOfId } from "../../../shared/protocol/ids.ts";
import { TRACE_PAYLOAD_CHARS } from "../../../shared/protocol/limits.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { backlog, deliveries, feed, upTo } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor, prepareInstalled } from "../../support/installed-device.ts";
import { distantDevice, rawLink } from "../../support/link.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply } from "../../support/receiver.ts";
import { smallDisk } from "../../support/small-disk.ts";
import { until } from "../../support/wait.ts";

const DAY_MS = 86_400_000;

const folderOf = (device) => join(device.folder, "link", "spool");
const filesOf = (device) =>
  readdirSync(folderOf(device))
    .filter((name) => name.endsWith(".spool"))
    .map((name) => join(folderOf(device), name));
const emptied = (device) => until(() => filesOf(device).length === 0, "an empty spool");
const notify = (device, n: number, more = {}) => device.send("Notification", payload("Notification", { n, ...more }));
const traces = async (tenant) => (await tenant.api.get("/v1/traces?limit=100")).data;
const settled = (tenant) => until(async () => (await deliveries(tenant, "status=pending")).length === 0);

/** A device that has the policy with one feed. */
async function withFeed(context, { script, fields, ...options } = {}) {
  const { tenant, line, device } = await distantDevice(context, options);
  const audit = await feed(tenant, script, fields);
  await until(async () => (await device.status()).policy.version === 2);
  return { tenant, line, device, audit };
}

/** The records of one event, as the protocol describes them. */
function recordsOf(hookId: string, sessionId: string, atMs: number, claims: object = {}) {
  const id = newId("trc", atMs);
  const body = JSON.stringify({ session_id: sessionId });
  const event = { agent: "claude-code", event: "Notification", sessionId };
  const trace = {
    ...{ ...event, id, at: new Date(atMs).toISOString(), dialect: "claude-code", sender: "raw", verdict: "none" },
    ...{
      status: 200,
      durationMs: 1,
      configVersion: 2,
      payloadBytes: 1,
      notes: [],
      rosterDigest: "",
      runs: [],
      ...claims,
    },
  };
  const head = { type: "deliveries", ...event, traceId: id, hookIds: [hookId], payloadBytes: body.length };
  return `\x1e${JSON.stringify(head)}\n${body}\x1e${JSON.stringify({ type: "trace", trace })}\n`;
}

const upload = (link, records: string, { segment = 0, sentAtMs = Date.now() } = {}) =>
  link.post(`spool?run=one&segment=${segment}&sentAtMs=${sentAtMs}`, Buffer.from(records));

describe.concurrent("a device's spool", () => {
  it("keeps what was answered in an outage through kills and a torn record, in order and with its time", async (context) => {
    const { tenant, line, device, audit } = await withFeed(context);
    line.cut();
    const sent = [];
    for (const n of upTo(30)) {
      sent.push(await notify(device, n));
      if (n % 10 !== 9) continue;
      await device.program.stop("SIGKILL");
      appendFileSync(filesOf(device).at(-1), '\x1e{"type":"deliveries","ag');
      await device.start();
    }
    // Each start opens a file, and so does each try to send one.
    expect(filesOf(device).length).toBeGreaterThanOrEqual(3);
    expect(new Set(filesOf(device).map((file) => statSync(file).mode & 0o777))).toEqual(new Set([0o600]));
    const restoredAtMs = Date.now();
    line.restore();

    await emptied(device);
    await settled(tenant);
    expect(audit.numbers()).toEqual(upTo(30));
    expect((await traces(tenant)).map(({ id }) => id).reverse()).toEqual(sent.map(({ traceId }) => traceId));
    const trace = await tenant.trace(sent[0]);
    expect(Date.parse(trace.at)).toBeLessThan(restoredAtMs);
    expect(trace.hooks[0].deliveryId).toBe(audit.requests[0].headers["webhook-id"]);
    expect((await backlog(tenant)).gaps).toEqual([]);
  });

  it("has each event stored once when the gateway's answer is lost", async (context) => {
    const { tenant, line, device, audit } = await withFeed(context);
    line.loseAnswers();
    for (const n of upTo(3)) await notify(device, n);
    await audit.received(1);
    await notify(device, 3);
    await device.restart();
    line.restore();

    await emptied(device);
    await settled(tenant);
    expect(audit.numbers()).toEqual(upTo(4));
    expect(await traces(tenant)).toHaveLength(4);
  });

  it("waits for a full outbox, sends its traces meanwhile, and loses nothing", async (context) => {
    const { promise: opened, resolve: open } = deferred();
    const { tenant, device, audit } = await withFeed(context, { quotas: { pendingBytes: 5000 }, script: () => opened });
    for (const n of upTo(10)) await notify(device, n);
    await audit.received(1);
    await tenant.trace(await notify(device, 10));
    expect(filesOf(device)).not.toEqual([]);

    open();
    await emptied(device);
    await settled(tenant);
    expect(audit.numbers()).toEqual(upTo(11));
    expect(await backlog(tenant)).toMatchObject({ refused: 0, gaps: [] });
  });

  it("counts a gap past its limit, and reports it after a restart", async (context) => {
    const { tenant, line, device, audit } = await withFeed(context);
    line.cut();
    // It takes no room on the disk.
    const filler = join(folderOf(device), "run_0-0.spool");
    writeFileSync(filler, "");
    truncateSync(filler, MAX_SPOOL_BYTES);
    await device.restart();
    for (const n of upTo(3)) await notify(device, n);

    truncateSync(filler, 0);
    await device.restart();
    line.restore();
    await notify(device, 3);
    await audit.received(1);
    expect(audit.numbers()).toEqual([3]);
    expect(await backlog(tenant)).toMatchObject({ refused: 3, gaps: [{ events: 3 }] });
  });

  it.runIf(process.platform === "linux")(
    "judges on a full disk, and reports what it could not keep",
    async (context) => {
      const [tenant, disk] = await Promise.all([sharedGateway().tenant(), smallDisk(1)]);
      const audit = await feed(tenant, undefined, { event: "PreToolUse" });
      await tenant.hook({ handler: { type: "rule", runs: ["sudo"], reason: "No sudo." } });
      const device = await prepareInstalled(tenant, { under: disk.under });
      context.onTestFinished(() => device.stop().then(disk.remove));
      symlinkSync(disk.dir, join(device.folder, "link"));
      await device.start();
      await until(async () => (await device.status()).policy.version === 3);

      disk.fill();
      for (const n of upTo(2))
        expect((await device.send("PreToolUse", bash("sudo ls", { n }))).text).toContain("No sudo.");
      await until(async () => (await backlog(tenant)).refused === 2, "a gap of two events");
      disk.makeRoom();
      await device.send("PreToolUse", bash("ls", { n: 2 }));
      await audit.received(1);
      expect(audit.numbers()).toEqual([2]);
    },
  );

  it("drops the events of a session that was erased while they waited", async (context) => {
    const { tenant, line, device, audit } = await withFeed(context);
    line.cut();
    await notify(device, 0, { session_id: "erased" });
    await notify(device, 1, { session_id: "kept" });
    await tenant.api.delete("/v1/sessions/erased");
    line.restore();

    await emptied(device);
    await settled(tenant);
    expect(audit.numbers()).toEqual([1]);
    expect(await traces(tenant)).toMatchObject([{ sessionId: "kept" }]);
  });

  it("has the tenant's secrets masked in its traces, and not in the feed", async (context) => {
    const { tenant, device, audit } = await withFeed(context, { fields: { event: "PreToolUse" } });
    await tenant.api.put("/v1/secrets/TOKEN", { value: "plain words of a secret" });
    const trace = await tenant.trace(await device.send("PreToolUse", bash("echo plain words of a secret")));
    expect(trace.excerpt).toMatch(/^echo /);
    expect(JSON.stringify(trace)).not.toContain("plain words");
    expect((await audit.received())[0].text).toContain("plain words of a secret");
  });

  it("has the start of a secret masked where the device cut the trace's text", async (context) => {
    const { tenant, device } = await distantDevice(context);
    const secret = "plain words of a secret that goes on";
    await tenant.api.put("/v1/secrets/TOKEN", { value: secret });
    const start = JSON.stringify(bash("MARK")).indexOf("MARK");
    const command = `${"echo ".padEnd(185, "x")}${secret}`.padEnd(TRACE_PAYLOAD_CHARS - start - 15, " y") + secret;

    const trace = await tenant.trace(await device.send("PreToolUse", bash(command)));
    expect(trace.excerpt).toMatch(/x\[redacted]…$/);
    expect(trace.payload.slice(-30)).toContain("[redacted]");
    expect(JSON.stringify(trace)).not.toContain("plain w");
  });

  it("counts each event of a file that a proxy refuses as too large", async (context) => {
    const tenant = await sharedGateway().tenant();
    await feed(tenant);
    const proxy = createServer((incoming, response) => {
      const { url = "", method, headers } = incoming;
      if (url.startsWith(LINK_PATH.spool)) return void incoming.resume().on("end", () => response.writeHead(413).end());
      const passBack = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      incoming.pipe(request(tenant.url + url, { method, headers }, passBack).on("error", () => response.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void proxy.close());
    const { device } = await installedFor(context, tenant, { url: `http://127.0.0.1:${proxy.address().port}` });
    await until(async () => (await device.status()).policy.version === 2);

    await Promise.all(upTo(5).map((n) => notify(device, n)));
    await until(async () => Object.values((await device.status()).spool).every((count) => count === 0));
    expect(await backlog(tenant)).toMatchObject({ refused: 5 });
  });

  it("carries the largest event", async (context) => {
    const { device, audit } = await withFeed(context);
    await notify(device, 0, { message: '"'.repeat(5_200_000) });
    expect((await audit.received())[0].json.message).toHaveLength(5_200_000);
  });

  it("serves once, afterVerdict and command feeds", async (context) => {
    const { tenant, line, device, audit } = await withFeed(context, { fields: { event: "PreToolUse", once: true } });
    const late = await feed(tenant, reply.status(204), { event: "PreToolUse", afterVerdict: true });
    await tenant.hook({ handler: { type: "rule", runs: ["sudo"], reason: "No sudo." } });
    await tenant.hook({ mode: "non-blocking", handler: { type: "command", command: 'echo ran >> "$HOME/ran.txt"' } });
    await until(async () => (await device.owner.status()).online);
    await device.owner.trustAll();
    line.cut();
    for (const command of ["sudo ls", "ls"]) await device.send("PreToolUse", bash(command));
    line.restore();

    expect((await late.received(2)).map(({ headers }) => headers["hookyard-verdict"])).toEqual(["block", "none"]);
    const ran = join(device.home, "ran.txt");
    await until(
      () => statSync(ran, { throwIfNoEntry: false })?.size === "ran\nran\n".length,
      "two runs of the command",
    );
    await settled(tenant);
    expect(audit.requests).toHaveLength(1);
  });
});

describe.concurrent("a segment", () => {
  async function rawFeed() {
    const tenant = await sharedGateway().tenant();
    const [link, audit] = await Promise.all([rawLink(tenant), feed(tenant)]);
    return { tenant, link, audit };
  }

  it("is stored under its sender's own name, as judged by that device", async () => {
    const { tenant, link, audit } = await rawFeed();
    await upload(link, recordsOf(audit.hook.id, "s", Date.now(), { sender: "other", judgedBy: "gateway" }));
    expect(await traces(tenant)).toMatchObject([{ sender: "raw", judgedBy: "device" }]);
    expect((await audit.received())[0].headers["hookyard-sender"]).toBe("raw");
  });

  it("adds nothing when it comes again, even if its time is then read differently", async () => {
    const { tenant, link, audit } = await rawFeed();
    const records = recordsOf(audit.hook.id, "s", Date.now());
    await upload(link, records);
    expect((await upload(link, records, { sentAtMs: Date.now() + DAY_MS })).json).toEqual({ complete: true });
    expect(await traces(tenant)).toHaveLength(1);
    expect(await deliveries(tenant)).toHaveLength(1);
  });

  it("is listed for as long as retention says, up to 90 days", async () => {
    const { tenant, link, audit } = await rawFeed();
    await tenant.api.patch("/v1/settings", { retention: { days: 90 } });
    for (const [segment, days] of [91, 89, 30, 1].entries()) {
      await upload(link, recordsOf(audit.hook.id, `${days} days`, Date.now() - days * DAY_MS), { segment });
    }
    const sessions = async () => (await traces(tenant)).map(({ sessionId }) => sessionId);
    expect(await sessions()).toEqual(["1 days", "30 days", "89 days"]);

    await tenant.api.patch("/v1/settings", { retention: null });
    expect(await sessions()).toEqual(["1 days"]);
  });

  it("keeps a time that is days old, and has a wrong clock corrected", async () => {
    const { tenant, link, audit } = await rawFeed();
    const nowMs = Date.now();
    await upload(link, recordsOf(audit.hook.id, "old", nowMs - 2 * DAY_MS));
    await upload(link, recordsOf(audit.hook.id, "fast", nowMs + DAY_MS), { segment: 1, sentAtMs: nowMs + DAY_MS });

    const [fast, old] = await traces(tenant);
    expect(old).toMatchObject({ sessionId: "old", at: new Date(nowMs - 2 * DAY_MS).toISOString() });
    expect(timeOfId(fast.id)).toBeGreaterThanOrEqual(nowMs);
    expect(timeOfId(fast.id)).toBeLessThanOrEqual(Date.now());
  });

  it("loses only the record that is damaged, and that counts as one gap", async () => {
    const { tenant, link, audit } = await rawFeed();
    const [first, second] = ["a", "b"].map((session) => recordsOf(audit.hook.id, session, Date.now()));
    for (const _ of upTo(2)) await upload(link, first.replace('"session_id"', "\0".repeat(12)) + second);
    expect(await deliveries(tenant)).toHaveLength(1);
    expect(await traces(tenant)).toHaveLength(2);
    expect(await backlog(tenant)).toMatchObject({ refused: 1 });
  });
});

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
