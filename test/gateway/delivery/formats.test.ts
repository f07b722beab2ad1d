import { type CloudEvent, HTTP } from "cloudevents";
import { describe, expect, it } from "vitest";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { deny } from "../../support/answers.ts";
import { backlog, deliveries, deliveryWith, feed, notify } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();

const TRACE = { traceId: "4bf92f3577b34da6a3ce929d0e0e4736", spanId: "00f067aa0ba902b7" };
const TRACEPARENT = `00-${TRACE.traceId}-${TRACE.spanId}-01`;
/** A parser would round the number, and move the numeric key. */
const BODY = `{"session_id":"s1","tool_name":"Bash",\n"tool_input":{"command":"git push --force"},"b":9007199254740993,"2":"🐢"}`;

async function guardedTenant() {
  const tenant = await gateway.tenant();
  const guard = await tenant.hook({
    name: "nö force",
    handler: { type: "rule", runs: ["git push --force"], reason: "Ask first." },
  });
  return { tenant, guard };
}

/** The request that a feed gets for one denied call, and the record that describes the call. */
async function denial(fields) {
  const { tenant, guard } = await guardedTenant();
  const audit = await feed(tenant, "", { event: "*", ...fields });
  const key = await tenant.key("ingest", "laptop");
  const { traceId } = await tenant.send("PreToolUse", BODY, { key, headers: { traceparent: TRACEPARENT } });
  const [request] = await audit.received();
  const [{ id, sequence }] = await deliveries(tenant);
  const record = {
    ...{ id, time: new Date(timeOfId(traceId)).toISOString(), sequence, traceId },
    ...{ agent: "claude-code", event: "PreToolUse", sender: "laptop", sessionId: "s1", verdict: "block" },
    ...{ reason: expect.stringContaining("Ask first."), decidedBy: { id: guard.id, name: "nö force" } },
  };
  return { tenant, request, record };
}

describe("a feed's format", () => {
  it("raw is the event as it came, with its time in a header", async () => {
    const { request, record } = await denial({});
    expect(request.text).toBe(BODY);
    expect(request.headers).toMatchObject({ "hookyard-time": record.time, "hookyard-event": "PreToolUse" });
  });

  it("raw in a batch is a list of records", async () => {
    const { request, record } = await denial({ afterVerdict: true, batch: { maxWaitMs: 0 } });
    expect(request.json).toEqual([{ ...record, payload: JSON.parse(BODY) }]);
    expect(request.text).toContain(BODY);
  });

  it.for([undefined, { maxWaitMs: 0 }])("cloudevents with batch %j is valid to the official SDK", async (batch) => {
    const { tenant, request, record } = await denial({ format: "cloudevents", batch });
    const read = HTTP.toEvent({ headers: request.headers, body: request.text });
    expect(Array.isArray(read)).toBe(batch !== undefined);

    const [event] = [read].flat() as CloudEvent[];
    expect(event.validate()).toBe(true);
    // The SDK makes up an id and a time where there is none.
    expect(event).toMatchObject({ id: record.id, time: record.time, traceparent: TRACEPARENT, data: record });
    expect(event).toMatchObject({ specversion: "1.0", type: "hookyard.PreToolUse", source: `/hookyard/${tenant.id}` });
    expect(request.text).toContain(BODY);
  });

  it("otlp is an export of logs in OTLP's JSON", async () => {
    const { request, record } = await denial({ format: "otlp" });
    expect(request.headers["content-type"]).toBe("application/json");
    const [{ resource, scopeLogs }] = request.json.resourceLogs;
    expect(resource.attributes).toContainEqual({ key: "service.name", value: { stringValue: "hookyard" } });

    const [log] = scopeLogs[0].logRecords;
    const timeUnixNano = String(BigInt(Date.parse(record.time)) * 1_000_000n);
    expect(log).toMatchObject({ ...TRACE, timeUnixNano, severityNumber: 13, body: { stringValue: BODY } });
    expect(Object.fromEntries(log.attributes.map(({ key, value }) => [key, value]))).toMatchObject({
      "log.record.uid": { stringValue: record.id },
      "session.id": { stringValue: "s1" },
      "hookyard.sequence": { intValue: String(record.sequence) },
      "hookyard.sender": { stringValue: "laptop" },
      "hookyard.agent": { stringValue: "claude-code" },
      "hookyard.verdict": { stringValue: "block" },
      "hookyard.decided_by.name": { stringValue: "nö force" },
    });
  });

  it("splunk is an event for the HTTP Event Collector, with its time in seconds", async () => {
    const { request, record } = await denial({ format: "splunk" });
    expect(request.json).toEqual({
      time: Date.parse(record.time) / 1000,
      host: "laptop",
      source: "hookyard",
      sourcetype: "hookyard:event",
      event: { ...record, payload: JSON.parse(BODY) },
    });
    expect(request.text).toContain(BODY);
  });

  it("splunk in a batch is one object after another", async () => {
    const tenant = await gateway.tenant();
    const audit = await feed(tenant, "", { format: "splunk", batch: { maxEvents: 2, maxWaitMs: 300_000 } });
    for (const n of [1, 2]) await notify(tenant, n);
    const [{ text }] = await audit.received();
    expect(
      text
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).event.payload.n),
    ).toEqual([1, 2]);
  });

  it("slack is one line, in which an event can mention nobody, link to nothing and show no secret", async () => {
    const { tenant } = await guardedTenant();
    await tenant.api.put("/v1/secrets/TOKEN", { value: "a-stored-secret-value" });
    const audit = await feed(tenant, "ok", { event: "*", format: "slack" });
    const command =
      "git push --force # <!channel> <https://example.com|here> &amp;\n\u202eBlocked a-stored-secret-value";
    await tenant.send("PreToolUse", bash(command));

    const [{ json }] = await audit.received();
    expect(json.blocks).toEqual([{ type: "section", text: { type: "plain_text", text: json.text, emoji: false } }]);
    expect(json).toMatchObject({ mrkdwn: false, unfurl_links: false });
    expect(json.text).toMatch(/^Blocked Bash \(PreToolUse\) from .+ · git push --force .* · nö force: .*Ask first\./);
    expect(json.text).toContain("&lt;!channel&gt; &lt;https://example.com|here&gt; &amp;amp; Blocked [redacted]");
  });
});

describe("one hook for a whole feed", () => {
  it('takes "*" or a list, and can be read and sent back as it is', async () => {
    const tenant = await gateway.tenant();
    const every = await feed(tenant, "", { event: "*", mode: undefined });
    const listed = await feed(tenant, "", { event: ["Stop", "pre_query"], mode: undefined });
    for (const { hook } of [every, listed])
      expect(await tenant.api.patch(`/v1/hooks/${hook.id}`, hook)).toMatchObject(hook);
    for (const event of ["PreToolUse", "Stop", "pre_query"]) await tenant.send(event);

    await expect.poll(() => backlog(tenant)).toMatchObject({ succeeded: 5, pending: 0 });
    const eventsOf = ({ requests }) => requests.map(({ headers }) => headers["hookyard-event"]).sort();
    expect(eventsOf(every)).toEqual(["PreToolUse", "Stop", "pre_query"]);
    expect(eventsOf(listed)).toEqual(["Stop", "pre_query"]);
    expect(await tenant.api.list("/v1/hooks?event=PreToolUse")).toMatchObject([{ event: "*", mode: "non-blocking" }]);
  });

  it('on "*" makes Claude Code forward nothing more', async () => {
    const tenant = await gateway.tenant();
    const key = await tenant.key("ingest", "laptop");
    const plan = async () => (await tenant.request("GET", "/v1/claude-code/forwarders", undefined, { key })).json;
    const before = await plan();
    expect(before.events.length).toBeGreaterThan(0);
    await feed(tenant, "", { event: "*" });
    expect(await plan()).toEqual(before);
  });

  it("raises no alert about an alert that it fails to deliver", async () => {
    const tenant = await gateway.tenant();
    await feed(tenant, reply.status(400), { event: "*", retryScheduleMs: [] });
    await tenant.send("on_alert");
    await expect.poll(() => backlog(tenant)).toMatchObject({ dead: 1 });
    await notify(tenant, 1);
    await expect.poll(async () => (await deliveries(tenant, "sender=hookyard/alerts")).length).toBe(1);

    const [{ id }] = await deliveries(tenant, "sender=hookyard/alerts");
    const [cause] = await deliveries(tenant, "event=Notification");
    expect(JSON.parse((await tenant.api.get(`/v1/deliveries/${id}`)).payload)).toMatchObject({
      count: 1,
      delivery_id: cause.id,
    });
  });

  it.for([
    [{ event: "*", mode: "blocking" }, "event", "Only a feed"],
    [{ event: ["Stop", "stop"] }, "event", "Did you mean Stop"],
    [{ event: [] }, "event", ""],
    [{ event: ["PreToolUse", "Stop"], if: "Bash(ls)" }, "if", "Stop cannot be filtered"],
    [{ format: "otlp", handler: { type: "command", command: "true" } }, "format", "Only a feed"],
    [{ format: "slack", afterVerdict: false }, "afterVerdict", "needs the verdict"],
    [{ verdicts: ["deny"] }, "verdicts[0]", 'A denial is "block"'],
    [{ batch: { maxEvents: 1001 } }, "batch.maxEvents", "1000"],
  ])("refuses %j", async ([fields, path, message]) => {
    const tenant = await gateway.tenant();
    const hook = { name: "feed", event: "Stop", handler: { type: "http", url: "https://example.com" }, ...fields };
    const { status, text } = await tenant.request("POST", "/v1/hooks", hook);
    expect([status, text]).toEqual([422, expect.stringContaining(path)]);
    expect(JSON.parse(text).error.message).toContain(message);
  });
});

it.for(["gateway", "device"])("a feed is narrowed by the verdict that the %s gave", async (judge, context) => {
  const { tenant, guard } = await guardedTenant();
  const audit = await feed(tenant, "", { event: "*", verdicts: ["block"], format: "cloudevents" });
  const sender = judge === "device" ? (await installedFor(context, tenant)).device : tenant;
  const passed = await sender.send("PreToolUse", bash("ls"));
  await sender.send("Stop");
  const { traceId } = await sender.send("PreToolUse", bash("git push --force"));

  const [{ json }] = await audit.received();
  expect(json.data).toMatchObject({ traceId, verdict: "block", decidedBy: { id: guard.id } });
  expect(await deliveries(tenant)).toHaveLength(1);
  const trace = await tenant.trace(passed);
  expect(trace.judgedBy ?? "gateway").toBe(judge);
  expect(trace.hooks).toContainEqual(expect.objectContaining({ hookId: audit.hook.id, skipReason: "verdict" }));
});

it.for(["gateway", "device"])("a reason from the %s quotes no value of an environment file", async (judge, context) => {
  const tenant = await gateway.tenant();
  const guard = await startReceiver(deny("Do not write hunter2-of-no-shape there."));
  await tenant.hook({ handler: guard.handler });
  const formats = ["raw", "cloudevents", "otlp", "splunk", "slack"];
  const fields = { event: "PreToolUse", afterVerdict: true, maskSecrets: true };
  const feeds = await Promise.all(formats.map((format) => feed(tenant, "", { ...fields, format })));
  const sender = judge === "device" ? (await installedFor(context, tenant)).device : tenant;
  const tool_input = { file_path: "/app/.env", content: "DATABASE=hunter2-of-no-shape\n" };
  await sender.send("PreToolUse", payload("PreToolUse", { tool_name: "Write", tool_input }));

  for (const audit of feeds) {
    const [{ headers, text }] = await audit.received();
    expect(decodeURIComponent(headers["hookyard-verdict-reason"])).toContain("Do not write [redacted] there.");
    expect(text).not.toContain("hunter2");
  }
});

it("an OTLP partial success leaves its request dead if it rejects anything, and is not retried", async () => {
  const tenant = await gateway.tenant();
  const partly = (rejectedLogRecords) => ({
    partialSuccess: { rejectedLogRecords, errorMessage: "Too old. ".repeat(500) },
  });
  const batch = { maxEvents: 2, maxWaitMs: 300_000 };
  const audit = await feed(tenant, reply.inTurn(partly("1"), partly("0")), { format: "otlp", batch });
  for (const n of [1, 2, 3, 4]) await notify(tenant, n);

  await expect.poll(() => backlog(tenant)).toMatchObject({ dead: 2, succeeded: 2, pending: 0 });
  expect(audit.requests).toHaveLength(2);
  expect((await deliveryWith(tenant, "status=dead")).attempts).toMatchObject([
    { message: expect.stringContaining("rejected 1 of the 2"), response: expect.stringContaining("Too old.") },
  ]);
});

it("a block for a failure names the hook that failed", async () => {
  const tenant = await gateway.tenant();
  const broken = await tenant.hook({ onFailure: "block", handler: (await startReceiver(reply.status(500))).handler });
  const audit = await feed(tenant, "", { event: "PreToolUse", format: "splunk" });
  await tenant.send("PreToolUse");
  const [{ json }] = await audit.received();
  expect(json.event).toMatchObject({ verdict: "block", failure: "http_status", decidedBy: { id: broken.id } });
});

it("maskSecrets masks a payload to its end, for that feed alone", async () => {
  const tenant = await gateway.tenant();
  await tenant.api.put("/v1/secrets/TOKEN", { value: "a-stored-secret-value" });
  const [masked, plain] = [await feed(tenant, "", { maskSecrets: true }), await feed(tenant)];
  const filler = "word ".repeat(100_000);
  const message = `${filler} a-stored-secret-value ghp_${"aB3dE6gH9".repeat(4)}`;
  await tenant.send("Notification", payload("Notification", { message }));

  expect((await masked.received())[0].json.message.replace(filler, "…")).toBe("… [redacted] [redacted]");
  expect((await plain.received())[0].json.message === message).toBe(true);
});
