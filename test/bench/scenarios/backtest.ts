import type { Stats } from "../../../shared/protocol/activity.ts";
import type { Backtest, BacktestPage } from "../../../shared/protocol/backtest.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import { bash } from "../../support/payloads.ts";
import { HOME, linesOf, PROJECT } from "../../support/shell-lines/index.ts";
import { until } from "../../support/wait.ts";
import { eventPost, httpLoad, repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const TRACES = 100_000;
const FACTS = { "hookyard-project-root": PROJECT, "hookyard-home": HOME };
const NO_FORCE = `export default (event, { commands }) => {
  if (commands.some(({ program, args }) => program === "git" && args.includes("--force"))) return { decision: "block" };
}`;

export default {
  title: "A backtest of 100,000 traces, which must take under 30 s, and another tenant's verdicts meanwhile",

  async setup(bench) {
    const gateway = await bench.gateway();
    const { url, pids } = gateway;
    const [tenant, neighbour] = [await gateway.tenant(), await gateway.tenant()];

    const posts = ["git push --force", ...linesOf("harmless")]
      .map((line) => eventPost(tenant, bash(line, { cwd: PROJECT })))
      .map((post) => ({ ...post, headers: { ...post.headers, ...FACTS } }));
    const load = httpLoad({ url, posts, connections: 32 });
    let sent = 0;
    while (sent < TRACES) sent += (await load.run(200)).events;
    await until(async () => (await tenant.api.get<Stats>("/v1/stats")).total.count === sent, `${sent} traces`);

    await tenant.request("POST", "/v1/packs/starter");
    const pack = (await tenant.api.get<{ data: Hook[] }>("/v1/hooks")).data;
    const rule = pack.filter(({ name }) => name === "starter/git-force-push");

    const code = await tenant.hook({ handler: { type: "code", source: NO_FORCE } });

    async function backtest(hooks: Hook[]) {
      const { json } = await tenant.request("POST", "/v1/backtest", { hooks: hooks.map(({ id }) => ({ id })) });
      const { data } = json as BacktestPage;
      const isWhole = ({ events, unreadable, failures }: Backtest) =>
        events === sent && unreadable + failures < sent / 50;
      if (!data.every(isWhole) || !data.some(({ wouldBlock }) => wouldBlock >= Math.floor(sent / posts.length))) {
        throw new Error(`Wrong result: ${JSON.stringify(data.map((result) => ({ ...result, examples: undefined })))}`);
      }
    }
    const timed = (hooks: Hook[]): Contender => ({ pids, run: () => repeat(0, () => backtest(hooks)) });

    const verdicts = httpLoad({ url, posts: [eventPost(neighbour, bash("ls"))] });
    return {
      "one rule": timed(rule),
      "one code hook": timed([code]),
      "starter pack": timed(pack),
      "verdicts alone": verdicts,
      "verdicts meanwhile": {
        run: async (durationMs) => (await Promise.all([verdicts.run(Math.min(durationMs, 1000)), backtest(rule)]))[0],
      },
    };
  },

  ratios: [{ metric: "p99Ms", of: "verdicts meanwhile", to: "verdicts alone", difference: true, atMost: 5 }],
} satisfies Scenario;
