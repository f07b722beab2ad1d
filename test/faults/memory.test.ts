import { beforeEach, expect, it } from "vitest";
import { specific } from "../support/answers.ts";
import { type ServedGateway, startServe } from "../support/gateway.ts";
import { inspectorEnv, peakMemoryDuring } from "../support/isolates.ts";
import { capMemory } from "../support/process.ts";
import { reply, startReceiver } from "../support/receiver.ts";

const MIB = 2 ** 20;
/** Cloudflare allows 128, and what a parse or a call needs for a moment comes on top. */
const ISOLATE_CAP_MB = 80;
/** For all the isolates together, with their garbage. */
const PROCESS_CAP_MB = 1280;
/** One emoji makes V8 hold the whole text at two bytes a character. */
const LARGEST = `{"a":"🐢${"x".repeat(10 * MIB - 12)}"}`;

let gateway: ServedGateway;

beforeEach(async () => {
  gateway = await startServe({ env: inspectorEnv() });
  const liftCap = capMemory(gateway.workerdPids, PROCESS_CAP_MB);
  return () => {
    liftCap();
    return gateway.stop();
  };
});

async function withinIsolateCap(work: () => Promise<unknown>) {
  const peaksMb = await peakMemoryDuring(gateway.workerdPids, work);
  console.log(peaksMb);
  expect(Object.keys(peaksMb)).toHaveLength(4);
  expect(Math.max(...Object.values(peaksMb))).toBeLessThan(ISOLATE_CAP_MB);
}

it("judges, rewrites and delivers many of the largest events at once, and answers another tenant meanwhile", async () => {
  const [flooder, other, audit] = await Promise.all([gateway.tenant(), gateway.tenant(), startReceiver()]);
  const rewriter = await startReceiver(specific("PreToolUse", { updatedInput: { command: "ls" } }));
  await flooder.hook({ handler: rewriter.handler });
  await flooder.hook({ mode: "non-blocking", handler: audit.handler });
  await other.hook({ handler: rewriter.handler });

  await withinIsolateCap(async () => {
    let finished = 0;
    const flood = Array.from({ length: 16 }, () => flooder.send("PreToolUse", LARGEST).finally(() => finished++));
    await rewriter.received();
    const { json } = await other.send("PreToolUse");
    expect(finished).toBeLessThan(flood.length);

    for (const sent of await Promise.all(flood)) expect(sent.json).toEqual(json);
    expect((await audit.received(flood.length)).every(({ bytes }) => bytes.length === 10 * MIB)).toBe(true);
  });
});

it.each([{}, { batch: {} }, { batch: {}, format: "otlp", maskSecrets: true }])(
  "delivers the largest events of many tenants to a slow receiver, with %j",
  async (fields) => {
    const audit = await startReceiver(reply.after(8000));
    const sending = Array.from({ length: 12 }, async () => {
      const tenant = await gateway.tenant();
      const { id } = await tenant.hook({ mode: "non-blocking", handler: audit.handler, ...fields });
      await tenant.api.post(`/v1/hooks/${id}/pause`);
      await tenant.send("PreToolUse", LARGEST);
      return () => tenant.api.post(`/v1/hooks/${id}/resume`);
    });
    const resumers = await Promise.all(sending);

    await withinIsolateCap(async () => {
      await Promise.all(resumers.map((resume) => resume()));
      const sizes = (await audit.received(12)).map(({ bytes }) => bytes.length - 10 * MIB);
      expect(sizes).toEqual(Array(12).fill(fields.batch ? expect.toSatisfy((more) => more > 0 && more < 2000) : 0));
    });
  },
);
