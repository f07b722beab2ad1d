import { bash } from "../../support/payloads.ts";
import { HOME, linesOf, PROJECT } from "../../support/shell-lines/index.ts";
import { eventPost, httpLoad } from "../load.ts";
import type { Scenario } from "../scenario.ts";

const FACTS = { "hookyard-project-root": PROJECT, "hookyard-home": HOME };

export default {
  title: "The starter pack on varied harmless lines, beside no hook",

  async setup(bench) {
    const gateway = await bench.gateway();
    const [bare, guarded] = [await gateway.tenant(), await gateway.tenant()];
    await guarded.request("POST", "/v1/packs/starter");
    const { text } = await guarded.send("PreToolUse", bash("git push --force"));
    if (!text.includes('"deny"')) throw new Error(`The pack does not guard: ${text}`);

    const load = (tenant: typeof bare) => {
      const posts = linesOf("harmless")
        .map((line) => eventPost(tenant, bash(line, { cwd: PROJECT })))
        .map((post) => ({ ...post, headers: { ...post.headers, ...FACTS } }));
      return httpLoad({ url: gateway.url, pids: gateway.pids, posts });
    };
    return { "no hook": load(bare), "starter pack": load(guarded) };
  },

  ratios: [{ metric: "p50Ms", of: "starter pack", to: "no hook", difference: true, atMost: 0.1 }],
} satisfies Scenario;
