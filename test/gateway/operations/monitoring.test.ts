import { describe, expect, it } from "vitest";
import { deny } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { reply, startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();

const LABEL = String.raw`\w+="(?:[^"\\\n]|\\["\\n])*"`;
const METRICS_LINE = new RegExp(String.raw`^(?:# (?:HELP|TYPE) \w+ .+|\w+\{${LABEL}(?:,${LABEL})*\} [\d.e+-]+)$`);

describe.concurrent("metrics", () => {
  it("counts a tenant's events and hooks in Prometheus's format", async () => {
    const tenant = await gateway.tenant();
    const guard = await tenant.hook({
      name: 'a "b"\\\nc',
      matcher: "Bash",
      handler: (await startReceiver(reply.after(20, deny()))).handler,
    });
    const flaky = await tenant.hook({ name: "flaky", handler: (await startReceiver(reply.status(500))).handler });
    for (const event of ["PreToolUse", "PreToolUse.Read"]) await tenant.trace(await tenant.send(event));

    const { headers, text } = await tenant.request("GET", "/v1/metrics");
    expect(headers.get("content-type")).toMatch(/^text\/plain; version=0\.0\.4/);
    const lines = text.split("\n");
    expect(lines.pop()).toBe("");
    for (const line of lines) expect(line).toMatch(METRICS_LINE);

    const own = `tenant="${tenant.id}"`;
    const ofGuard = String.raw`${own},hook_id="${guard.id}",hook="a \"b\"\\\nc"`;
    expect(lines).toEqual(
      expect.arrayContaining([
        `hookyard_events_total{${own}} 2`,
        `hookyard_events_blocked_total{${own}} 1`,
        `hookyard_events_let_through_total{${own}} 1`,
        `hookyard_hook_blocks_total{${ofGuard}} 1`,
        `hookyard_hook_failures_total{${own},hook_id="${flaky.id}",hook="flaky"} 2`,
        `hookyard_hook_duration_seconds_bucket{${ofGuard},le="0.016"} 0`,
        `hookyard_hook_duration_seconds_bucket{${ofGuard},le="+Inf"} 1`,
        `hookyard_hook_duration_seconds_count{${ofGuard}} 1`,
        `hookyard_config_version{${own}} 3`,
      ]),
    );
  });

  it("shows the deliveries that are waiting", async () => {
    const tenant = await gateway.tenant();
    const { handler } = await startReceiver(reply.status(503));
    const { id } = await tenant.hook({ name: "audit", mode: "non-blocking", retryScheduleMs: [3_600_000], handler });
    await tenant.send("PreToolUse");

    const { text } = await tenant.request("GET", "/v1/metrics");
    expect(text).toContain(`hookyard_deliveries_pending{tenant="${tenant.id}",hook_id="${id}",hook="audit"} 1\n`);
  });
});

describe.concurrent("traceparent", () => {
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

  it.each([
    ["reaches a blocking hook", "blocking", traceparent, traceparent],
    ["reaches a shadow hook", "shadow", traceparent, traceparent],
    ["reaches a non-blocking hook", "non-blocking", traceparent, traceparent],
    ["is dropped if it is malformed", "blocking", "not a trace", undefined],
  ] as const)("%s", async (_, mode, sent, expected) => {
    const tenant = await gateway.tenant();
    const receiver = await startReceiver();
    await tenant.hook({ mode, handler: receiver.handler });
    await tenant.send("PreToolUse", undefined, { headers: { traceparent: sent } });

    const [request] = await receiver.received();
    expect(request.headers.traceparent).toBe(expected);
  });

  async function headersAt(mode, headers) {
    const [tenant, receiver] = await Promise.all([gateway.tenant(), startReceiver()]);
    await tenant.hook({ mode, handler: receiver.handler });
    await tenant.send("PreToolUse", undefined, { headers });
    const [request] = await receiver.received();
    return [request.headers.traceparent, request.headers.tracestate];
  }

  describe.each(["blocking", "non-blocking"])("to a %s hook", (mode) => {
    const tracestate = "one=a1, team@two=b2";
    const later = `${traceparent.replace("00", "01")}-more`;

    it.each([
      ["brings tracestate along", { traceparent, tracestate }, [traceparent, tracestate]],
      ["may be of a later version", { traceparent: later }, [later, undefined]],
      ["leaves a malformed tracestate behind", { traceparent, tracestate: "One" }, [traceparent, undefined]],
      [
        "shortens a long tracestate by whole members",
        { traceparent, tracestate: `a=${"x".repeat(256)},b=${"y".repeat(256)},c=z` },
        [traceparent, `a=${"x".repeat(256)},c=z`],
      ],
    ])("%s", async (_, sent, expected) => {
      expect(await headersAt(mode, sent)).toEqual(expected);
    });

    it.each([
      ["version ff", traceparent.replace("00", "ff")],
      ["a trace id of zeros", traceparent.replace(/\w{32}/, "0".repeat(32))],
      ["a parent id of zeros", traceparent.replace(/-\w{16}-/, `-${"0".repeat(16)}-`)],
      ["a field too many", `${traceparent}-more`],
    ])("is dropped, with its tracestate, for %s", async (_, invalid) => {
      expect(await headersAt(mode, { traceparent: invalid, tracestate })).toEqual([undefined, undefined]);
    });
  });
});
