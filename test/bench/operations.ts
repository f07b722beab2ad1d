// Counts what events cause on the real Workers, laid out as on Cloudflare, and prices a million of them.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { print } from "../../client/base/output.ts";
import { MANIFEST_FILE, readManifest } from "../../client/serve/manifest.ts";
import { bundle } from "../../scripts/bundle.ts";
import { alteredWorkers } from "../support/altered-workers.ts";
import { feed } from "../support/deliveries.ts";
import { hooksOn, startDevice } from "../support/device.ts";
import { startGateway, type TestGateway, type TestTenant } from "../support/gateway.ts";
import { prepareInstalled } from "../support/installed-device.ts";
import { payload } from "../support/payloads.ts";
import { startReceiver } from "../support/receiver.ts";
import { useScratchRoot } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

type Counts = Record<string, number>;
type Rate = (typeof RATES)[number];

/** Long enough for what a first event creates to be done with. */
const WARM_UP_MS = 6000;
/** A whole number of deliverers' leases and of sweeps. */
const WINDOW_MS = 12_000;
/** The events of this much of the warm-up are expired. Emptying a log would add work that no single event causes. */
const EXPIRED_MS = 5000;
const SWEEP_WAIT_MS = 1000;
const DAY_MS = 86_400_000;

const HOSTED = { OUTBOX_SHARDS: 4, OUTBOUND_CONNECTIONS: 6, EVENTS_PER_SECOND: 1000, REBUILD_WAIT_MS: DAY_MS };

/** A whole number of each wait. */
const DEVICE_WINDOW_MS = 60_000;
/** The alarms and the sweep that follow a batch. */
const AFTERMATH_MS = 6000;
const TOOL_CALL_EVERY_MS = 2000;
const BATCH_WAITS_MS = [1000, 10_000, 30_000];

const RATES = [
  { name: "100 a second", everyMs: 10, sessions: 32 },
  { name: "one in 2 s", everyMs: 2000, sessions: 1 },
  { name: "alone", everyMs: WINDOW_MS, sessions: 1 },
];

/** Each uses another family's event, so that they share no isolate and no batch. `ran` counts the hook's runs. */
const KINDS = {
  async "http hook"(tenant: TestTenant) {
    const { handler, requests } = await startReceiver();
    await tenant.hook({ event: "PreToolUse", handler });
    return { event: "PreToolUse", key: tenant.adminKey, ran: () => requests.length, stop() {} };
  },
  async delivery(tenant: TestTenant) {
    const { requests } = await feed(tenant, undefined, { event: "Notification" });
    return { event: "Notification", key: tenant.adminKey, ran: () => requests.length, stop() {} };
  },
  async "device command"(tenant: TestTenant) {
    const device = await startDevice(tenant, { hooks: hooksOn("Stop", "echo ran >> runs") });
    return { event: "Stop", key: device.ingestKey, ran: () => device.lines("runs").length, stop: () => device.stop() };
  },
};

/** Dollars for a million of each, on the Workers Paid plan, beyond what it includes. */
const PRICES = {
  "Worker requests": 0.3,
  "Object requests": 0.15,
  Alarms: 0.15,
  "Rows read": 0.001,
  "Rows written": 1,
  "Rows to expire": 1,
  "Queue operations": 0.4,
  // An object is billed as 128 MB, at $12.50 for a million GB-s.
  "Object seconds": 0.128 * 12.5,
};
const SOCKET_MESSAGES_PER_REQUEST = 20;
/** A write, a read and a delete. */
const OPERATIONS_PER_MESSAGE = 3;

const PROBE = "probe.js";
const PROBES: Record<string, string> = {
  "hookyard.js": "probeRouter",
  "hookyard-management.js": "probeManagement",
  "hookyard-state.js": "probeState",
};

process.on("exit", useScratchRoot());
process.on("SIGINT", () => process.exit(130));
await bundle();

const workersDir = probedWorkers();
// In one process, the probe finds all the objects in one isolate.
const gateways = await Promise.all(
  RATES.map(async (rate) => ({ rate, gateway: await startGateway({ workersDir, vars: HOSTED, oneProcess: true }) })),
);

const cases = Object.entries(KINDS).flatMap(([kind, setUp]) =>
  gateways.map(async ({ rate, gateway }) => ({ kind, rate, billed: await countOne(gateway, setUp, rate) })),
);
const fed = BATCH_WAITS_MS.map(async (waitMs) => ({
  kind: `device, batches of ${waitMs / 1000} s`,
  rate: { name: "a tool call in 2 s" },
  billed: await countFromDevice(gateways[1]?.gateway as TestGateway, waitMs),
}));
const results = await Promise.all([...cases, ...fed]).finally(() =>
  Promise.all(gateways.map(({ gateway }) => gateway.stop())),
);

print(row(["Hook", "Rate", ...Object.keys(PRICES), "$ a million"]), `${"|---".repeat(2)}${"|--:".repeat(9)}|`);
for (const { kind, rate, billed } of results) {
  const dollars = Object.entries(PRICES).reduce((sum, [name, price]) => sum + price * (billed[name] ?? 0), 0);
  const counts = Object.values(billed).map((count) => String(Number(count.toFixed(count < 1 ? 3 : 1))));
  print(row([kind, rate.name, ...counts, dollars.toFixed(2)]));
}

function row(cells: string[]) {
  return `| ${cells.join(" | ")} |`;
}

/** Each probed Worker ends by importing itself and handing its exports to the probe. */
function probedWorkers() {
  const dir = alteredWorkers((source, file) => {
    const probe = PROBES[file];
    const imports = `import * as probed from "./${file}"; import { ${probe} } from "./${PROBE}";`;
    return probe ? `${source}\n${imports} ${probe}(probed);` : source;
  });
  copyFileSync(new URL(`operations/${PROBE}`, import.meta.url), join(dir, PROBE));

  const manifest = readManifest(dir).map((worker) => ({ ...worker, modules: [...worker.modules, PROBE] }));
  writeFileSync(join(dir, MANIFEST_FILE), JSON.stringify(manifest));
  return dir;
}

/** What is billed for one event, in the order of `PRICES`. */
async function countOne(gateway: TestGateway, setUp: (typeof KINDS)[keyof typeof KINDS], rate: Rate): Promise<Counts> {
  const tenant = await gateway.tenant();
  const { event, key, ran, stop } = await setUp(tenant);
  let sent = 0;

  async function sendFor(durationMs: number) {
    const startMs = Date.now();
    const answers = [];
    for (let atMs = 0; atMs < durationMs; atMs += rate.everyMs) {
      await sleep(Math.max(startMs + atMs - Date.now(), 0));
      answers.push(tenant.send(event, payload(event, { session_id: `session-${sent++ % rate.sessions}` }), { key }));
    }
    await Promise.all([...answers, sleep(Math.max(startMs + durationMs - Date.now(), 0))]);
  }

  try {
    const expireBeforeMs = Date.now() + EXPIRED_MS;
    await sendFor(WARM_UP_MS);
    const warmUpEvents = sent;
    const counts = await countDuring(gateway, tenant, () => sendFor(WINDOW_MS));
    await until(
      () => ran() === sent,
      () => `${sent} runs of the hook on ${event}; there were ${ran()}`,
    );
    const rowsToExpire = await countExpiry(gateway, tenant, expireBeforeMs);

    return billedFor(counts, sent - warmUpEvents, rowsToExpire / Math.ceil(EXPIRED_MS / rate.everyMs));
  } finally {
    await stop();
  }
}

/** The same for a machine's own device, which judges each tool call's two events and spools them for one feed on "*". */
async function countFromDevice(gateway: TestGateway, maxWaitMs: number): Promise<Counts> {
  const tenant = await gateway.tenant();
  const { requests } = await feed(tenant, undefined, { event: "*", format: "cloudevents", batch: { maxWaitMs } });
  const device = await prepareInstalled(tenant);
  let sent = 0;

  async function workFor(durationMs: number) {
    const startMs = Date.now();
    for (let atMs = 0; atMs < durationMs; atMs += TOOL_CALL_EVERY_MS / 2) {
      await sleep(Math.max(startMs + atMs - Date.now(), 0));
      await device.send(sent++ % 2 === 0 ? "PreToolUse" : "PostToolUse");
    }
    await until(() => requests.flatMap(({ json }) => json).length === sent, `${sent} events in the feed`);
    await sleep(AFTERMATH_MS);
  }

  try {
    await device.start();
    await device.linkIs("connected");
    await workFor(DEVICE_WINDOW_MS);
    await tenant.api.get("/v1/traces?limit=1");
    const [warmUpEvents, expireBeforeMs] = [sent, Date.now()];
    const counts = await countDuring(gateway, tenant, async () => {
      await workFor(DEVICE_WINDOW_MS);
      // A log indexes its traces once it has some 250. Doing it now charges these their share four times over.
      await tenant.api.get("/v1/traces?limit=1");
    });
    return billedFor(counts, sent - warmUpEvents, (await countExpiry(gateway, tenant, expireBeforeMs)) / warmUpEvents);
  } finally {
    await device.stop();
  }
}

function billedFor(counts: Counts, events: number, rowsToExpire: number): Counts {
  const each = (name: string) => (counts[name] ?? 0) / events;
  return {
    // A batch is one message, so each is an invocation of the delivery Worker.
    "Worker requests": each("routerRequests") + each("queueMessages"),
    "Object requests": each("objectCalls") + each("socketMessages") / SOCKET_MESSAGES_PER_REQUEST,
    Alarms: each("alarms"),
    "Rows read": each("rowsRead"),
    "Rows written": each("rowsWritten"),
    "Rows to expire": rowsToExpire,
    "Queue operations": each("queueMessages") * OPERATIONS_PER_MESSAGE,
    "Object seconds": each("activeMs") / 1000,
  };
}

/** The rows written to delete earlier traces and deliveries, less those that any change of settings writes. */
async function countExpiry(gateway: TestGateway, tenant: TestTenant, beforeMs: number) {
  async function keepFor(days: number) {
    const { rowsWritten = 0 } = await countDuring(gateway, tenant, async () => {
      await tenant.api.patch("/v1/settings", { retention: { days } });
      await sleep(SWEEP_WAIT_MS);
    });
    return rowsWritten;
  }

  // This also has the log index what it has put off.
  await keepFor(6);
  const fixedRows = await keepFor(5);
  return (await keepFor((Date.now() - beforeMs) / DAY_MS)) - fixedRows;
}

async function countDuring(gateway: TestGateway, tenant: TestTenant, work: () => Promise<void>): Promise<Counts> {
  async function read(): Promise<Counts> {
    const workers: Record<string, Counts>[] = (await gateway.request("GET", "/counts")).json;
    return Object.assign({}, ...workers.map((byTenant) => byTenant[tenant.id]));
  }

  const before = await read();
  await work();
  return Object.fromEntries(Object.entries(await read()).map(([name, count]) => [name, count - (before[name] ?? 0)]));
}
