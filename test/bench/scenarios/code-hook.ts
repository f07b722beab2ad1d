import { bash } from "../../support/payloads.ts";
import { codeOf } from "../../support/runaways.ts";
import { HOME, linesOf, PROJECT } from "../../support/shell-lines/index.ts";
import { eventPost, httpLoad } from "../load.ts";
import type { Scenario } from "../scenario.ts";

const FACTS = { "hookyard-project-root": PROJECT, "hookyard-home": HOME };
const BLOCK = 'return { decision: "block", reason: "No." };';

export default {
  title: "A code hook on varied harmless lines, beside no hook",

  async setup(bench) {
    const gateway = await bench.gateway();

    async function load(condition?: string) {
      const tenant = await gateway.tenant();
      if (condition) {
        await tenant.hook({ handler: codeOf(`if (${condition}) ${BLOCK}`) });
        const { text } = await tenant.send("PreToolUse", bash("forbidden now"));
        if (!text.includes('"No."')) throw new Error(`The hook does not guard: ${text}`);
      }
      const posts = linesOf("harmless")
        .map((line) => eventPost(tenant, bash(line, { cwd: PROJECT })))
        .map((post) => ({ ...post, headers: { ...post.headers, ...FACTS } }));
      return httpLoad({ url: gateway.url, pids: gateway.pids, posts });
    }
    return {
      "no hook": await load(),
      "code hook": await load("/^forbidden\\b/.test(event.tool_input.command)"),
      "with parsed commands": await load('context.commands.some(({ program }) => program === "forbidden")'),
    };
  },

  ratios: [
    { metric: "p50Ms", of: "code hook", to: "no hook", difference: true, atMost: 0.08 },
    { metric: "p50Ms", of: "with parsed commands", to: "no hook", difference: true },
  ],
} satisfies Scenario;
