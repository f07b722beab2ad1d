import { setTimeout as sleep } from "node:timers/promises";
import { print } from "../../../client/base/output.ts";
import { feed, notify, upTo } from "../../support/deliveries.ts";
import type { TestTenant } from "../../support/gateway.ts";
import { inspectorEnv, peakMemoryDuring } from "../../support/isolates.ts";
import { payload } from "../../support/payloads.ts";
import { memoryMbOf } from "../../support/process.ts";
import { reply } from "../../support/receiver.ts";
import type { Bench } from "../bench.ts";
import { eventPost, httpLoad, repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const BACKLOG = 100_000;
const STEP = 20_000;
const HANGING = 200;

export default {
  title: "Memory under a backlog of 100,000, and the time from event to receiver beside 200 deliveries that hang",

  async setup(bench) {
    await fillAndDrain(bench);

    const gateway = await bench.gateway();
    const [tenant, neighbour] = [await gateway.tenant(), await gateway.tenant()];
    const stuck = await feed(tenant, reply.hang());
    bench.defer(stuck.close);
    const contenders = {
      "same tenant": await arrivals(bench, tenant),
      "other tenant": await arrivals(bench, neighbour),
    };
    await Promise.all(upTo(HANGING).map((n) => notify(tenant, n, `session-${n}`)));
    return contenders;
  },

  ratios: [],
} satisfies Scenario;

async function fillAndDrain(bench: Bench) {
  const gateway = await bench.gateway({ env: inspectorEnv() });
  const receiver = await bench.receiver();
  const tenant = await gateway.tenant();
  const hook = await tenant.hook({ event: "PostToolUse", mode: "non-blocking", handler: receiver.handler });
  await tenant.api.post(`/v1/hooks/${hook.id}/pause`);

  const posts = upTo(500).map((n) => eventPost(tenant, payload("PostToolUse", { session_id: `session-${n}` })));
  const load = httpLoad({ url: gateway.url, posts, connections: 32 });
  // Resident memory is mostly garbage, which grows over the first 200,000 or so requests with or without a backlog.
  const report = async (pending: number) => {
    const isolatesMb = Object.values(await peakMemoryDuring(gateway.workerdPids, () => sleep(200)));
    const residentMb = Math.round(memoryMbOf(gateway.workerdPids));
    print(
      `${pending} pending: the largest isolate holds ${Math.max(...isolatesMb)} MB, and ${residentMb} MB are resident`,
    );
  };

  let sent = 0;
  for (let mark = STEP; mark <= BACKLOG; mark += STEP) {
    while (sent < mark) sent += (await load.run(250)).events;
    await report(sent);
  }
  await tenant.api.post(`/v1/hooks/${hook.id}/resume`);
  for (let left = BACKLOG - STEP; left >= 0; left -= STEP) await report(sent - (await receiver.count(sent - left)));
  await gateway.stop();
  print("");
}

async function arrivals(bench: Bench, tenant: TestTenant): Promise<Contender> {
  const receiver = await bench.receiver();
  await tenant.hook({ event: "SessionEnd", handler: receiver.handler });
  let sent = 0;
  return { run: (ms) => repeat(ms, () => Promise.all([receiver.count(++sent), tenant.send("SessionEnd")])) };
}
