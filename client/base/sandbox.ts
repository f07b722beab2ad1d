import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { EngineModule } from "../../shared/core/sandbox/quickjs.ts";
import { Sandbox } from "../../shared/core/sandbox/sandbox.ts";

// Node's types have no WebAssembly.
declare const WebAssembly: { compile(bytes: Uint8Array): Promise<EngineModule> };

let loading: Promise<Sandbox> | undefined;

/** The port `loadSandbox` in Node. It runs the very file that the Workers do. */
export function loadSandbox(): Promise<Sandbox> {
  loading ??= load().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

async function load(): Promise<Sandbox> {
  const file = createRequire(import.meta.url).resolve("#sandbox.wasm");
  return new Sandbox(await WebAssembly.compile(await readFile(file)));
}
