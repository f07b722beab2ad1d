import { readFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import type { WorkerOptions } from "miniflare";
import { allowedRanges, bracketed, dialable, listenableAddress } from "./address.ts";
import { DataDir } from "./data-dir.ts";
import { drainingModules } from "./drain.ts";
import { removeEmptyObjects } from "./empty-objects.ts";
import { BUILT_WORKERS_DIR, readManifest, type Vars, type WorkerManifest } from "./manifest.ts";
import { type Runtime, startRuntime } from "./runtime.ts";
import { type GatewaySecrets, newSecret, secretsOf } from "./secrets.ts";
import { splitProcesses } from "./split-processes.ts";

const ROUTER = "hookyard";

/** Only Cloudflare limits an invocation to six connections. This is more than a tenant has hooks. */
const UNLIMITED_CONNECTIONS = 100_000;

export interface LocalGatewayOptions {
  host: string;
  /** 0 picks a free one. */
  port: number;
  dataDir: string;
  /** CIDR ranges that hooks may reach besides public addresses. */
  allowNetwork?: readonly string[];
  /** By default one is made and kept in the data folder. */
  operatorToken?: string;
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
  const host = await listenableAddress(options.host, options.port);
  const allowNetwork = allowedRanges(host, options.allowNetwork ?? []);
  const data = await DataDir.open(options.dataDir);

  try {
    const encryptionKey = data.encryptionKey();
    const operatorToken = options.operatorToken ?? data.operatorToken();
    removeEmptyObjects(data.objects);

    const drainPath = `/${newSecret()}`;
    const vars = { ...options.vars, DRAIN_PATH: drainPath };
    const workers = workerOptions({ ...options, allowNetwork, vars }, { encryptionKey, operatorToken });
    const { oneProcess = process.platform === "win32" } = options;
    const plan = { workers, listeners: [{ worker: ROUTER, address: `${bracketed(host)}:${options.port}` }] };
    const processes = oneProcess ? [plan] : splitProcesses(plan, data.socketsDir());
    const runtime = await startRuntime({
      ...options,
      processes,
      host: dialable(host),
      objectsDir: data.objects,
      drainPath,
    });

    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> => (stopped ??= runtime.stop().finally(() => data.release()));
    return { ...runtime, operatorToken, stop };
  } catch (error) {
    data.release();
    throw error;
  }
}

function workerOptions(options: LocalGatewayOptions, secrets: GatewaySecrets): WorkerOptions[] {
  const { allowNetwork = [], workersDir = BUILT_WORKERS_DIR } = options;
  const tlsOptions = { trustBrowserCas: true, trustedCertificates: trustedCertificates() };

  const manifest = readManifest(workersDir);
  const router = manifest[0] as WorkerManifest;

  return manifest.map((worker) => ({
    ...worker.options,
    name: worker.name,
    modulesRoot: workersDir,
    modules: [...drainingModules(worker, router), ...worker.modules.map((path) => ({ path }))].map((module) => ({
      ...module,
      type: module.path.endsWith(".js") ? "ESModule" : "Text",
      path: join(workersDir, module.path),
    })),
    bindings: {
      ...withoutEventRate(worker.vars),
      ...secretsOf(worker.name, secrets),
      ALLOW_NETWORK: allowNetwork.join(","),
      OUTBOUND_CONNECTIONS: UNLIMITED_CONNECTIONS,
      // All outboxes share one thread here, so more of them would only split their commits.
      OUTBOX_SHARDS: 1,
      ...options.vars,
    },
    // workerd checks each address after resolving the name. Stripping the header would put a script in every fetch.
    outboundService: { network: { allow: ["public", ...allowNetwork], tlsOptions } },
    stripCfConnectingIp: false,
    cache: false,
  }));
}

/** A local gateway has no default event rate. */
function withoutEventRate({ EVENTS_PER_SECOND: _, ...vars }: Vars): Vars {
  return vars;
}

/** The authorities that workerd would not find by itself. On Windows it does not read the system's. */
function trustedCertificates(): string[] {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  const extra = file
    ? readFileSync(file, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)
    : [];
  return [...(process.platform === "win32" ? rootCertificates : []), ...(extra ?? [])];
}
