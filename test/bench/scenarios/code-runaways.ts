import { bash } from "../../support/payloads.ts";
import { codeOf, RUNAWAYS } from "../../support/runaways.ts";
import { eventPost, httpLoad } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

export default {
  title: "How long runaway code takes to fail on a small event, beside code that returns",

  async setup(bench) {
    const gateway = await bench.gateway();

    async function load(body: string, expect: string): Promise<Contender> {
      const tenant = await gateway.tenant();
      await tenant.hook({ handler: codeOf(body) });
      return httpLoad({ url: gateway.url, pids: gateway.pids, posts: [eventPost(tenant, bash("ls"))], expect });
    }
    const contenders = { returns: await load("", "") };
    for (const [name, [body, cause]] of Object.entries(RUNAWAYS)) {
      const { run, pids } = await load(body, cause === "code_error" ? "call stack" : "The code ran out of");
      // There are many of them, and each is steady.
      contenders[name] = { pids, run: (durationMs) => run(durationMs / 8) };
    }
    return contenders;
  },

  ratios: Object.keys(RUNAWAYS).map((of) => ({ metric: "p99Ms", of, to: "returns", difference: true, atMost: 100 })),
} satisfies Scenario;
