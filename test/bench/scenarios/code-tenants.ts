import { print } from "../../../client/base/output.ts";
import { limitsFor } from "../../../shared/core/handlers/code/run.ts";
import { inspectorEnv, peakMemoryDuring } from "../../support/isolates.ts";
import { bash } from "../../support/payloads.ts";
import { codeOf } from "../../support/runaways.ts";
import { eventPost, httpLoad } from "../load.ts";
import type { Scenario } from "../scenario.ts";

const TENANTS = 200;
const ISOLATE_CAP_MB = 100;
/** The inspector leaves out Wasm memory, so all that an isolate's one engine may hold on these events is added. */
const ENGINE_MB = Math.ceil(limitsFor(1024).memoryBytes / 2 ** 20);
/** About 20 KB, as a small library would add. */
const LIBRARY = Array.from({ length: 400 }, (_, n) => `function helper${n}(text) { return text + ${n}; }`).join("\n");

export default {
  title: `${TENANTS} tenants with a code hook each, beside one. No isolate may reach ${ISOLATE_CAP_MB} MB.`,

  async setup(bench) {
    const gateway = await bench.gateway({ env: inspectorEnv() });
    const posts = [];
    for (let index = 0; index < TENANTS; index++) {
      const tenant = await gateway.tenant();
      const { source } = codeOf(
        `if (context.commands.length > 0) return { decision: "block", reason: "No, ${index}." };`,
      );
      await tenant.hook({ handler: { type: "code", source: `${LIBRARY}\n${source}` } });
      posts.push(eventPost(tenant, bash("git push --force")));
    }
    const load = { url: gateway.url, pids: gateway.pids, connections: 32, expect: '"No, ' };
    const [one, all] = [httpLoad({ ...load, posts: posts.slice(0, 1) }), httpLoad({ ...load, posts })];

    const peaksMb = await peakMemoryDuring(gateway.workerdPids, async () => {
      for (let events = 0; events < 5 * TENANTS; ) events += (await all.run(1000)).events;
    });
    print(`Most memory of each isolate, in MB: ${JSON.stringify(peaksMb)}, and at most ${ENGINE_MB} of Wasm`, "");
    if (!(peaksMb["hookyard-tool"] > 0 && Math.max(...Object.values(peaksMb)) + ENGINE_MB < ISOLATE_CAP_MB)) {
      throw new Error(`An isolate was not measured, or reached ${ISOLATE_CAP_MB} MB.`);
    }
    return { "one tenant": one, "200 tenants": all };
  },

  ratios: [{ metric: "perSecond", of: "200 tenants", to: "one tenant" }],
} satisfies Scenario;
