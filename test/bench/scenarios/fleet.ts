import { join } from "node:path";
import { launchBrowser, openTab, signIn } from "../../browser/support/console.ts";
import { denying, policyFolder, publisherOf } from "../../support/policy-folder.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const MACHINES = 2000;
const ENROLLED_AT_ONCE = 16;

const CHANGES = ["edit a rule", "apply a 4 KB script", "apply a 40 KB script", "add or remove the starter pack"];
const READS = ["coverage page, in Chromium", "GET /v1/coverage", "GET /v1/devices"];

export default {
  title: "With 2,000 machines connected: from a write's start until the last has it, and a page of their coverage.",

  async setup(bench) {
    const gateway = await bench.gateway();
    const { pids } = gateway;
    const tenant = await gateway.tenant();
    const { id } = await tenant.hook({ handler: { type: "rule", runs: ["rm"] } });
    const [publisher, folder] = [publisherOf(tenant), policyFolder()];
    await publisher.run("apply", folder.dir);

    const keys: object[] = [];
    let named = 0;
    const enrolMore = async () => {
      while (named < MACHINES) {
        const name = `machine-${named++}`;
        const [ingestKey, deviceKey] = await Promise.all([tenant.key("ingest", name), tenant.key("device", name)]);
        keys.push({ ingestKey, deviceKey });
        await tenant.send("Stop", undefined, { key: ingestKey });
      }
    };
    await Promise.all(Array.from({ length: ENROLLED_AT_ONCE }, enrolMore));
    const fleet = await bench.peer("fleet.ts", [tenant.url, join(scratchDir({ "keys.json": keys }), "keys.json")]);

    let turn = 0;
    const change = (write: (turn: number) => Promise<unknown>): Contender => ({
      pids,
      async run() {
        const startMs = Date.now();
        await write(turn++);
        const [{ version }] = (await tenant.api.get("/v1/versions", { limit: 1 })).data;
        const { atMs } = await (await fetch(`${fleet.url}/${version}`)).json();
        return { events: 1, elapsedMs: atMs - startMs, latenciesMs: [atMs - startMs] };
      },
    });
    const applyScript = (bytes: number) =>
      change((turn) => {
        folder.write("guard.sh", denying(`turn ${turn}`) + "".padEnd(bytes, "# A comment.\n"));
        return publisher.run("apply", folder.dir);
      });
    let hasPack = false;

    const browser = await launchBrowser();
    bench.defer(() => browser.close());
    const { page } = await openTab(browser, tenant.url);
    await signIn(page, tenant, "devices");
    /** By the page's own clock, from the start of its navigation to the frame that has its rows. */
    async function loadPage() {
      await page.reload({ waitUntil: "commit" });
      return page.evaluate(`new Promise((done) => {
        const look = () => (document.querySelector("tbody tr") ? done(performance.now()) : requestAnimationFrame(look));
        look();
      })`) as Promise<number>;
    }

    const read = (path: string): Contender => ({
      pids,
      async run(durationMs) {
        // A machine has a change a moment before the gateway has read its report of that.
        const allCovered = async () => (await tenant.api.get("/v1/coverage")).counts.covered === MACHINES;
        await until(allCovered, "every machine to be covered");
        return repeat(durationMs, async () => {
          const { data } = await tenant.api.get(path);
          const other = data.find(({ coverage, lastEvent }) => coverage !== "covered" || !lastEvent);
          if (other || data.length !== 100)
            throw new Error(`${path} has ${data.length} rows, with ${JSON.stringify(other)}. ${fleet.program.stderr}`);
        });
      },
    });

    return {
      "edit a rule": change((turn) => tenant.api.patch(`/v1/hooks/${id}`, { handler: { reason: `Turn ${turn}.` } })),
      "apply a 4 KB script": applyScript(4000),
      "apply a 40 KB script": applyScript(40_000),
      "add or remove the starter pack": change(() => {
        hasPack = !hasPack;
        return hasPack ? tenant.api.post("/v1/packs/starter") : tenant.api.delete("/v1/packs/starter");
      }),
      "coverage page, in Chromium": {
        pids,
        async run(durationMs) {
          await page.goto("devices");
          const latenciesMs: number[] = [];
          const sample = await repeat(durationMs, async () => latenciesMs.push(await loadPage()));
          await page.getByRole("button", { name: `Covered ${MACHINES.toLocaleString("en")}` }).waitFor();
          // An open page would go on polling during the others' turns.
          await page.goto("about:blank");
          return { ...sample, latenciesMs };
        },
      },
      "GET /v1/coverage": read("/v1/coverage"),
      "GET /v1/devices": read("/v1/devices"),
      "GET /v1/whoami": { pids, run: (durationMs) => repeat(durationMs, () => tenant.api.get("/v1/whoami")) },
    };
  },

  // The least that any call costs is about a millisecond, so these are the times themselves.
  ratios: [...CHANGES, ...READS].map((of) => ({
    metric: "p50Ms",
    of,
    to: "GET /v1/whoami",
    difference: true,
    atMost: CHANGES.includes(of) ? 2000 : 200,
  })),
} satisfies Scenario;
