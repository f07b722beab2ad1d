import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Miniflare from "miniflare";
import { BUILT_MINIFLARE_DIR } from "../manifest.ts";

/** Miniflare as `patch.ts` leaves it. */
type Patched = Omit<typeof Miniflare, "Miniflare"> & {
  Miniflare: new (options: Miniflare.MiniflareOptions) => { config: Promise<Miniflare.Config> };
};

// An import would scan all of this large CommonJS file for its exports first, which doubles the time to load it.
const miniflare: Patched = createRequire(import.meta.url)(join(BUILT_MINIFLARE_DIR, "index.cjs"));

/**
 * Without it workerd can hang for good. It spins until a background thread has swept one isolate, while that thread,
 * on two cores the only one, waits for it to collect another.
 */
const V8_FLAGS = ["--single-threaded-gc"];

/** The Worker behind Miniflare's own port, which passes a request to whichever Worker a header names. */
const ENTRY_SERVICE = "core:entry";

/** Miniflare's Node server. Only its Queue would call it, to log. */
const LOOPBACK_SERVICE = "loopback";

/** Takes that server's place, and prints errors (level 1) and warnings (level 2). */
const QUEUE_LOG = `export default {
  async fetch(request) {
    if (request.headers.get("mf-log-level") <= 2) console.warn(await request.text());
    return new Response();
  },
};`;

/** What one workerd process runs. */
export interface ProcessPlan {
  workers: Miniflare.WorkerOptions[];
  /** The only ways in. */
  listeners: Listener[];
}

export interface Listener {
  /** The name of the Worker that gets the requests. */
  worker: string;
  /** `HOST:PORT` or `unix:PATH`. */
  address: string;
  /** Whether it also takes calls of the Worker's methods. */
  rpc?: boolean;
}

/** workerd's binary configuration. Each socket is named after its Worker. */
export async function workerdConfig({ workers, listeners }: ProcessPlan, objectsDir: string): Promise<Buffer> {
  const config = await new miniflare.Miniflare({ workers, cf: false, durableObjectsPersist: objectsDir }).config;
  const queueLog = { compatibilityDate: "2026-04-01", modules: [{ name: "queue-log.js", esModule: QUEUE_LOG }] };

  return miniflare.serializeConfig({
    ...config,
    services: [
      ...without(config.services ?? [], [ENTRY_SERVICE, LOOPBACK_SERVICE]),
      { name: LOOPBACK_SERVICE, worker: queueLog },
    ],
    sockets: listeners.map(({ worker, address, rpc }) => ({
      name: worker,
      address,
      service: { name: `core:user:${worker}` },
      http: rpc ? { capnpConnectHost: miniflare.HOST_CAPNP_CONNECT } : {},
    })),
    v8Flags: V8_FLAGS,
  });
}

function without(services: Miniflare.Service[], names: string[]): Miniflare.Service[] {
  const kept = services.filter(({ name = "" }) => !names.includes(name));
  if (kept.length !== services.length - names.length)
    throw new Error(`Miniflare should define ${names.join(" and ")}.`);
  return kept;
}
