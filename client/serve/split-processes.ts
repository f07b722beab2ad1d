import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { WorkerOptions } from "miniflare";
import { BRIDGE_MODULE, BUILT_WORKERS_DIR } from "./manifest.ts";
import type { ProcessPlan } from "./miniflare/config.ts";

/** These do nearly all the syncing, and take their work in batches, so a call from another process costs little. */
const BACK_OBJECTS = ["OUTBOX", "LOG"];

const BRIDGE_CLIENT = "bridge-client";
const BRIDGE_SERVER = "bridge-server";

type Side = "front" | "back";
type Binding = [name: string, object: { className: string; scriptName?: string | undefined }];

/**
 * workerd has one thread, which stands still while it syncs a file or searches traces. So verdicts get one process,
 * the front, and deliveries and traces another, the back. Each runs the state Worker with its share of the objects.
 */
export function splitProcesses({ workers, listeners }: ProcessPlan, socketsDir: string): [ProcessPlan, ProcessPlan] {
  const state = workers.find((worker) => bindingsOf(worker).some(([, { scriptName }]) => !scriptName));
  if (!state) throw new Error("No Worker defines the Durable Objects.");
  const consumers = workers.filter(({ queueConsumers = {} }) => Object.keys(queueConsumers).length > 0);
  const others = workers.filter((worker) => !consumers.includes(worker));
  // These sockets take no key, so their folder must be private.
  const addressOf = (side: Side): string => `unix:${join(socketsDir, side)}`;

  const planOf = (side: Side, members: WorkerOptions[]): ProcessPlan => ({
    workers: [
      ...members.map((worker) => boundFor(side, worker)),
      ...bridgeWorkers(boundFor(side, state), addressOf(side === "front" ? "back" : "front")),
    ],
    listeners: [...(side === "front" ? listeners : []), { worker: BRIDGE_SERVER, address: addressOf(side), rpc: true }],
  });
  return [planOf("front", others), planOf("back", [state, ...consumers])];
}

function bindingsOf({ durableObjects = {} }: WorkerOptions): Binding[] {
  return Object.entries(durableObjects) as Binding[];
}

function sideOf([name]: Binding): Side {
  return BACK_OBJECTS.includes(name) ? "back" : "front";
}

/** The Worker, with its bindings to the other process's objects led over the bridge. */
function boundFor(side: Side, worker: WorkerOptions): WorkerOptions {
  const own = bindingsOf(worker).filter((binding) => sideOf(binding) === side);
  const remote = bindingsOf(worker).filter((binding) => sideOf(binding) !== side);
  const standIn = { scriptName: BRIDGE_CLIENT, entrypoint: "remoteNamespace" };
  return {
    ...worker,
    durableObjects: Object.fromEntries(own),
    wrappedBindings: Object.fromEntries(remote.map(([name]) => [name, { ...standIn, bindings: { BINDING: name } }])),
    queueProducers: side === "back" ? worker.queueProducers : {},
  };
}

/** The two ends in workers/local/bridge.ts: one calls the other process, and one serves this process's objects. */
function bridgeWorkers(state: WorkerOptions, otherProcess: string): WorkerOptions[] {
  const source = { modules: true, script: readFileSync(join(BUILT_WORKERS_DIR, BRIDGE_MODULE), "utf8"), cache: false };
  const objects = bindingsOf(state).map(([name, object]) => [name, { ...object, scriptName: state.name }]);
  return [
    { ...source, name: BRIDGE_CLIENT, serviceBindings: { FAR_END: { external: { address: otherProcess, http: {} } } } },
    {
      ...source,
      name: BRIDGE_SERVER,
      compatibilityDate: state.compatibilityDate,
      durableObjects: Object.fromEntries(objects),
    },
  ];
}
