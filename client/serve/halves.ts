import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { WorkerOptions } from "miniflare";
import { BRIDGE_MODULE, BUILT_WORKERS_DIR } from "./manifest.ts";

/** These do nearly all the syncing, and take their work in batches, so a call from another process costs little. */
const BACK_OBJECTS = ["OUTBOX", "LOG"];

const NEAR_END = "bridge-near-end";
const FAR_END = "bridge-far-end";

type Half = "front" | "back";
type Binding = [name: string, object: { className: string; scriptName?: string | undefined }];

/**
 * workerd has one thread, which stands still while it syncs a file or searches traces. So verdicts get one process,
 * the front, and deliveries and traces another, the back. Each runs the state Worker with its share of the objects.
 */
export function halvesOf(workers: WorkerOptions[], socketsDir: string): [WorkerOptions[], WorkerOptions[]] {
  const state = workers.find((worker) => bindingsOf(worker).some(([, { scriptName }]) => !scriptName));
  if (!state) throw new Error("No Worker defines the Durable Objects.");
  const consumers = workers.filter(({ queueConsumers = {} }) => Object.keys(queueConsumers).length > 0);
  const others = workers.filter((worker) => !consumers.includes(worker));

  const processOf = (half: Half, members: WorkerOptions[]): WorkerOptions[] => [
    ...members.map((worker) => placedIn(half, worker)),
    ...bridgeOf(half, state, socketsDir),
  ];
  return [processOf("front", others), processOf("back", [state, ...consumers])];
}

function bindingsOf({ durableObjects = {} }: WorkerOptions): Binding[] {
  return Object.entries(durableObjects) as Binding[];
}

function halfOf([name]: Binding): Half {
  return BACK_OBJECTS.includes(name) ? "back" : "front";
}

/** The Worker, with its bindings to the other half's objects led over the bridge. */
function placedIn(half: Half, worker: WorkerOptions): WorkerOptions {
  const near = bindingsOf(worker).filter((binding) => halfOf(binding) === half);
  const far = bindingsOf(worker).filter((binding) => halfOf(binding) !== half);
  const standIn = { scriptName: NEAR_END, entrypoint: "remoteNamespace" };
  return {
    ...worker,
    durableObjects: Object.fromEntries(near),
    wrappedBindings: Object.fromEntries(far.map(([name]) => [name, { ...standIn, bindings: { BINDING: name } }])),
    queueProducers: half === "back" ? worker.queueProducers : {},
  };
}

/** The two ends in workers/local/bridge.ts. The socket takes no key, so its folder must be private. */
function bridgeOf(half: Half, state: WorkerOptions, socketsDir: string): WorkerOptions[] {
  const source = { modules: true, script: readFileSync(join(BUILT_WORKERS_DIR, BRIDGE_MODULE), "utf8") };
  const hostOf = (half: Half): string => `unix:${join(socketsDir, half)}`;
  // Miniflare joins a host and a port, which here ends up in the file's name.
  const address = `${hostOf(half === "front" ? "back" : "front")}:0`;
  const objects = bindingsOf(placedIn(half, state));

  return [
    { ...source, name: NEAR_END, serviceBindings: { FAR_END: { external: { address, http: {} } } } },
    {
      ...source,
      name: FAR_END,
      compatibilityDate: state.compatibilityDate,
      durableObjects: Object.fromEntries(
        objects.map(([name, object]) => [name, { ...object, scriptName: state.name }]),
      ),
      unsafeDirectSockets: [{ host: hostOf(half), port: 0 }],
    },
  ];
}
