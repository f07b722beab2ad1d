import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, it } from "vitest";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { blockOf, deny } from "../../support/answers.ts";
import { backlog, feed, notify } from "../../support/deliveries.ts";
import { startServe, type TestTenant } from "../../support/gateway.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { bash } from "../../support/payloads.ts";
import { portsOf } from "../../support/process.ts";
import { startReceiver } from "../../support/receiver.ts";

const MB = 2 ** 20;
const TWO_SECONDS = { [HEADER.timeoutMs]: "2000" };
/** Far past that deadline, for a busy machine, and short of every other limit on a wait. */
const patience = () => AbortSignal.timeout(10_000);

/** Sends the start of a PreToolUse event and no more, and returns the answer. */
async function stalledUpload(tenant: TestTenant, headers: object, signal = patience()) {
  const sent = request(`${tenant.url}/v1/events/claude-code/PreToolUse`, {
    method: "POST",
    headers: { authorization: `Bearer ${tenant.adminKey}`, ...headers },
    agent: false,
    signal,
  });
  sent.on("error", () => {}).write('{"tool_name":"Write","a":"');
  const [response] = await once(sent, "response");
  return { status: response.statusCode, json: await json(response).finally(() => sent.destroy()) };
}

describe.concurrent("an upload that stalls", () => {
  it.for([
    ["a small event", { "content-length": 100 }, "did not arrive"],
    ["a large event", { "content-length": 9 * MB }, "did not arrive"],
    ["an event of unknown length", {}, "did not arrive"],
    ["an event that is over the limit", { "content-length": 11 * MB }, "10 MiB"],
  ] as const)("is blocked at the deadline if it is %s", async ([, headers, cause], { expect }) => {
    const { tenant } = await tenantWithHooks({});
    const answer = await stalledUpload(tenant, { ...TWO_SECONDS, ...headers });
    expect(answer.json).toEqual(blockOf("PreToolUse", expect.stringContaining(cause)));
  });

  it.for([
    [401, { authorization: "Bearer unknown" }],
    [508, { [HEADER.hook]: "hk_1" }],
  ] as const)("gets its %i at the deadline", async ([status, headers], { expect }) => {
    const { tenant } = await tenantWithHooks({});
    expect((await stalledUpload(tenant, { ...TWO_SECONDS, "content-length": MB, ...headers })).status).toBe(status);
  });

  it("gives up its memory to the tenant's other events long before a distant deadline", async ({ expect }) => {
    const { tenant, receivers } = await tenantWithHooks({ event: "Stop" });
    const signal = AbortSignal.timeout(28_000);
    const stalled = [9, 6].map((size) => stalledUpload(tenant, { "content-length": size * MB }, signal));
    await sleep(500);

    const [whole, ...answers] = await Promise.all([
      tenant.send("Stop", { a: "x".repeat(5 * MB) }, { signal }),
      ...stalled,
    ]);
    expect(answers).toMatchObject(Array(2).fill({ status: 408, json: { error: { code: "upload_timeout" } } }));
    expect([whole.status, receivers[0].requests.length]).toEqual([200, 1]);
  });
});

describe.concurrent("while the process that stores deliveries is paused", () => {
  async function pausedGateway(onTestFinished: (cleanUp: () => Promise<void>) => void) {
    const gateway = await startServe();
    const port = Number(new URL(gateway.url).port);
    const pid = gateway.workerdPids.find((pid) => !portsOf(pid).includes(port)) as number;
    const resume = () => process.kill(pid, "SIGCONT");
    onTestFinished(async () => {
      resume();
      await gateway.stop();
    });

    const tenant = await gateway.tenant();
    await tenant.hook({ handler: (await startReceiver(deny())).handler });
    const audit = await feed(tenant, "", { event: "PreToolUse" });
    await feed(tenant, "", { handler: audit.handler });
    process.kill(pid, "SIGSTOP");
    return { gateway, tenant, audit, resume };
  }

  it("a denial comes inside its deadline, and the health check fails", async ({ expect, onTestFinished }) => {
    const { gateway, tenant, resume } = await pausedGateway(onTestFinished);
    const health = async () => (await gateway.request("GET", "/healthz", undefined, { signal: patience() })).status;

    const [answer, status] = await Promise.all([
      tenant.send("PreToolUse", bash("ls"), { headers: TWO_SECONDS, signal: patience() }),
      health(),
    ]);
    expect([answer.json, answer.headers.get(HEADER.delivery), status]).toEqual([deny(), "refused", 503]);
    resume();
    await expect.poll(health).toBe(200);
  });

  it("events that were given up on and are delivered after all leave no gap", async ({ expect, onTestFinished }) => {
    const { tenant, audit, resume } = await pausedGateway(onTestFinished);
    const answers = await Promise.all([1, 2, 3].map((n) => notify(tenant, n)));
    expect(answers.map(({ status }) => status >= 500)).toEqual([true, true, true]);
    // This one is truly missing, and is reported together with those.
    expect((await tenant.send("Notification", "{")).status).toBe(400);
    await sleep(1500);
    resume();

    await expect.poll(() => audit.numbers().sort()).toEqual([1, 2, 3]);
    await expect.poll(async () => (await backlog(tenant)).refused).toBeGreaterThan(0);
    expect(await backlog(tenant)).toMatchObject({ refused: 1, gaps: [{ events: 1 }] });
  });
});
