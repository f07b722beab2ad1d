import { join } from "node:path";
import type { WorkerOptions } from "miniflare";
import { allowedRanges, bracketed, checkRange, dialable, listenableAddress } from "./address.ts";
import { DataDir } from "./data-dir.ts";
import { drainingModules } from "./drain.ts";
import { removeEmptyObjects } from "./empty-objects.ts";
import { BUILT_WORKERS_DIR, moduleTypeOf, readManifest, type Vars, type WorkerManifest } from "./manifest.ts";
import { type Outbound, openOutbound } from "./outbound.ts";
import { reencryptTenants } from "./reencrypt.ts";
import { keepReserve, type Reserve } from "./reserve.ts";
import { type Runtime, startRuntime } from "./runtime.ts";
import { type GatewaySecrets, newSecret, secretsOf } from "./secrets.ts";
import { splitProcesses } from "./split-processes.ts";
import { mergeWriteAheadLogs } from "./write-ahead-logs.ts";

const ROUTER = "hookyard";
const STATE = "hookyard-state";

/** Only Cloudflare limits an invocation to six connections. This is more than a tenant has hooks. */
const UNLIMITED_CONNECTIONS = 100_000;

export interface LocalGatewayOptions {
  host: string;
  /** 0 picks a free one. */
  port: number;
  dataDir: string;
  /** CIDR ranges that hooks may reach besides public addresses. */
  allowNetwork?: readonly string[];
  /** Takes every request to have come through a reverse proxy, for one that leaves no sign. */
  behindProxy?: boolean;
  /** By default one is made and kept in the data folder. */
  operatorToken?: string;
  /** Replaces the encryption key, and encrypts what is stored with the new one. */
  rotateKey?: boolean;
  /** Laid over the variables of every Worker. */
  vars?: Vars;
  /** A folder of bundles and their manifest, if not the package's own. */
  workersDir?: string;
  /** The default on Windows, where workerd has no Unix sockets to join two processes with. */
  oneProcess?: boolean;
  /** Gets each line that the Workers and the runtime print. */
  log(line: string): void;
}

export interface LocalGateway extends Runtime {
  operatorToken: string;
}

/** Runs the Workers under Miniflare. The router's socket is the only way in. */
export async function startLocalGateway(options: LocalGatewayOptions): Promise<LocalGateway> {
  const gateway = await launch(options);
  if (!options.rotateKey) return gateway;

  // The write-ahead logs still hold what the old key opens, and only a start clears them.
  await reencryptTenants(gateway.url, gateway.operatorToken).finally(gateway.stop);
  return launch({ ...options, rotateKey: false });
}

async function launch(options: LocalGatewayOptions): Promise<LocalGateway> {
  const { host, port } = await listenableAddress(options.host, options.port);
  for (const range of options.allowNetwork ?? []) checkRange(range);
  const outbound = await openOutbound();
  const data = await DataDir.open(options.dataDir);
  let reserve: Reserve | undefined;
  const release = (): void => {
    reserve?.leave();
    outbound.close();
    data.release();
  };

  try {
    if (options.rotateKey) data.replaceEncryptionKey();
    const keys = { encryptionKey: data.encryptionKey(), retiredKeys: data.retiredKeys() };
    reserve = keepReserve(data.objects, options.log);
    const operatorToken = options.operatorToken ?? data.operatorToken();
    mergeWriteAheadLogs(data.objects, options.log);
    removeEmptyObjects(data.objects);

    const drainPath = `/${newSecret()}`;
    const vars = { ...options.vars, DRAIN_PATH: drainPath };
    const workers = workerOptions({ ...options, host, port, vars }, { ...keys, operatorToken }, outbound, data);
    const { oneProcess = process.platform === "win32" } = options;
    const plan = { workers, listeners: [{ worker: ROUTER, address: `${bracketed(host)}:${port}` }] };
    const start = (): Promise<Runtime> => {
      const processes = oneProcess ? [plan] : splitProcesses(plan, data.socketsDir());
      return startRuntime({ ...options, processes, host: dialable(host), objectsDir: data.objects, drainPath });
    };
    // workerd ends if the disk fills just before it opens its files.
    const runtime = await reserve.retryIfFull(start);

    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> => (stopped ??= runtime.stop().finally(release));
    return { ...runtime, operatorToken, stop };
  } catch (error) {
    release();
    throw error;
  }
}

function workerOptions(
  options: LocalGatewayOptions,
  secrets: GatewaySecrets,
  outbound: Outbound,
  data: DataDir,
): WorkerOptions[] {
  const { allowNetwork: asked = [], workersDir = BUILT_WORKERS_DIR } = options;
  const allowNetwork = allowedRanges(options.host, asked);

  const manifest = readManifest(workersDir);
  const router = manifest[0] as WorkerManifest;

  return manifest.map((worker) => ({
    ...worker.options,
    name: worker.name,
    modulesRoot: workersDir,
    modules: [...drainingModules(worker, router), ...worker.modules.map((path) => ({ path }))].map((module) => ({
      ...module,
      type: moduleTypeOf(module.path),
      path: join(workersDir, module.path),
    })),
    bindings: {
      ...withoutEventRate(worker.vars),
      ...secretsOf(worker.name, secrets),
      ALLOW_NETWORK: allowNetwork.join(","),
      PROXIED_ALLOW_NETWORK: asked.join(","),
      DIRECT_PORT: options.behindProxy ? -1 : options.port,
      OUTBOUND_CONNECTIONS: UNLIMITED_CONNECTIONS,
      // All outboxes share one thread here, so more of them would only split their commits.
      OUTBOX_SHARDS: 1,
      // Nobody bills the rows that a rebuild copies.
      REBUILD_WAIT_MS: 0,
      ...options.vars,
    },
    serviceBindings: {
      ...worker.options.serviceBindings,
      PROXIED_NETWORK: outbound.reaching(asked),
      ...(worker.name === STATE && { OBJECTS_FOLDER: { disk: { path: data.objects, writable: false } } }),
    },
    outboundService: outbound.reaching(allowNetwork),
    // Stripping the header would put a script in every fetch.
    stripCfConnectingIp: false,
    cache: false,
  }));
}

/** A local gateway has no default event rate. */
function withoutEventRate({ EVENTS_PER_SECOND: _, ...vars }: Vars): Vars {
  return vars;
}
