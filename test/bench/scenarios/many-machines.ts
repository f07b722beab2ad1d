import { setTimeout as sleep } from "node:timers/promises";
import type { NewKey } from "../../../shared/protocol/key.ts";
import { CONFIG_LEASE_MS } from "../../../shared/protocol/limits.ts";
import type { TestTenant } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { openSocket } from "../../support/raw-device.ts";
import { repeat } from "../load.ts";
import type { Contender, Scenario } from "../scenario.ts";

const REASON = "Force pushes need a review.";
const ENROLLED_AT_ONCE = 16;
const MIN_SAMPLES = 3;

const registration = (version: number) => ({
  hooks: [{ id: "own", name: `own-${version}`, event: "Stop", handler: { type: "callback" } }],
});

/** Gives a machine its two keys and a lease. */
async function enrol(tenant: TestTenant, name: string) {
  const [deviceKey, key] = await Promise.all([tenant.key("device", name), tenant.key("ingest", name)]);
  const socket = await openSocket(tenant.url, deviceKey);
  const { type } = await socket.register({ leaseSeconds: 3600 });
  if (type !== "registered") throw new Error(`${name} was refused.`);
  return { socket, key };
}

async function expectAnswer(tenant: TestTenant, key: string, expected: string) {
  const { text } = await tenant.send("PreToolUse", bash("git push --force"), { key });
  if (!text.includes(expected)) throw new Error(`Wrong answer: ${text}`);
}

/** Lets the last event's lease run out before each sample. A write would wait for it, and that would hide its cost. */
function unleased<T>(prepare: () => Promise<T> | T, work: (prepared: T) => Promise<void>): Contender {
  return {
    async run(durationMs) {
      const latenciesMs: number[] = [];
      while (latenciesMs.length < Math.max(MIN_SAMPLES, durationMs / CONFIG_LEASE_MS)) {
        const prepared = await prepare();
        await sleep(CONFIG_LEASE_MS + 20);
        latenciesMs.push(...(await repeat(0, () => work(prepared))).latenciesMs);
      }
      return { events: latenciesMs.length, elapsedMs: latenciesMs.reduce((sum, ms) => sum + ms), latenciesMs };
    },
  };
}

const WRITES = ["make a key", "revoke a key", "change a device"];

export default {
  title: "One write and the first event after it, in a tenant of 10,000 machines and in one of ten.",

  async setup(bench) {
    const { handler } = await bench.receiver({ decision: "block", reason: REASON });
    const gateway = await bench.gateway();

    async function withMachines(count: number): Promise<Record<string, Contender>> {
      const tenant = await gateway.tenant();
      await tenant.hook({ matcher: "Bash", handler });
      let enrolled = 1;
      const enrolMore = async () => {
        while (enrolled < count) (await enrol(tenant, `machine-${enrolled++}`)).socket.drop();
      };
      await Promise.all(Array.from({ length: ENROLLED_AT_ONCE }, enrolMore));

      const { socket, key } = await enrol(tenant, "machine-0");
      bench.defer(socket.drop);
      const makeKey = () => tenant.api.post<NewKey>("/v1/keys", { scope: "ingest", device: "machine-0" });
      let version = 0;

      return {
        [`make a key, ${count}`]: unleased(
          () => {},
          async () => expectAnswer(tenant, (await makeKey()).key, REASON),
        ),
        [`revoke a key, ${count}`]: unleased(makeKey, async ({ id }) => {
          await tenant.api.delete(`/v1/keys/${id}`);
          await expectAnswer(tenant, key, REASON);
        }),
        [`change a device, ${count}`]: unleased(
          () => registration(++version),
          async (fields) => {
            await socket.register(fields);
            await expectAnswer(tenant, key, REASON);
          },
        ),
      };
    }
    return { ...(await withMachines(10_000)), ...(await withMachines(10)) };
  },

  ratios: WRITES.map((write) => ({ metric: "p50Ms", of: `${write}, 10000`, to: `${write}, 10`, atMost: 1.5 })),
} satisfies Scenario;
