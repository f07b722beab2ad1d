// The launcher's half of workers/local/draining.ts.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BUILT_WORKERS_DIR, DRAINING_MODULE, type WorkerManifest } from "./manifest.ts";

/** As long as Cloudflare lets background work run, which is enough for a shadow hook and then its trace. */
const MAX_DRAIN_MS = 30_000;

/** The modules that go in front of the router's own, or those of a Worker that it calls. */
export function drainingModules(worker: WorkerManifest, router: WorkerManifest): { path: string; contents: string }[] {
  const bindings = Object.entries(router.options.serviceBindings ?? {}) as [string, { name: string }][];
  const isService = bindings.some(([binding, { name }]) => binding !== "CONSOLE" && name === worker.name);
  if (worker !== router && !isService) return [];

  const entry = `
    import { ${isService ? "service" : "router"} as wrap } from "./${DRAINING_MODULE}";
    import worker from "./${worker.modules[0]}";
    export default wrap(worker);`;
  return [
    { path: "local-entry.js", contents: entry },
    { path: DRAINING_MODULE, contents: readFileSync(join(BUILT_WORKERS_DIR, DRAINING_MODULE), "utf8") },
  ];
}

/** Calls `stopListening` while a request keeps workerd alive, and settles once requests and their traces are done. */
export async function drain(url: string, stopListening: () => void): Promise<void> {
  const held = request(url, { method: "POST", agent: false, signal: AbortSignal.timeout(MAX_DRAIN_MS) });
  // A failure reaches the caller through the response.
  held.on("error", () => {}).write("draining");

  const [response] = (await once(held, "response")) as [IncomingMessage];
  stopListening();
  held.end();
  await text(response);
}
