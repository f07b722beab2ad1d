import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { WorkerOptions } from "miniflare";

export const MANIFEST_FILE = "manifest.json";
export const DRAINING_MODULE = "draining.js";
export const BRIDGE_MODULE = "bridge.js";

/** This file and the bundle's chunks both lie two folders below the package's root. */
export const BUILT_WORKERS_DIR = fileURLToPath(new URL("../../dist/workers", import.meta.url));
export const BUILT_MINIFLARE_DIR = join(BUILT_WORKERS_DIR, "../miniflare");

export type Vars = Record<string, string | number>;

/** One Worker, as the build derived it from its wrangler file. */
export interface WorkerManifest {
  name: string;
  /** Paths from the manifest's folder, the entry point first. */
  modules: string[];
  vars: Vars;
  options: Pick<
    WorkerOptions,
    | "compatibilityDate"
    | "compatibilityFlags"
    | "serviceBindings"
    | "durableObjects"
    | "queueProducers"
    | "queueConsumers"
  >;
}

/** The router comes first. */
export function readManifest(workersDir: string): WorkerManifest[] {
  return JSON.parse(readFileSync(join(workersDir, MANIFEST_FILE), "utf8"));
}

/** As wrangler's default rules have it. */
export function moduleTypeOf(path: string): "ESModule" | "CompiledWasm" | "Text" {
  if (path.endsWith(".js")) return "ESModule";
  return path.endsWith(".wasm") ? "CompiledWasm" : "Text";
}
