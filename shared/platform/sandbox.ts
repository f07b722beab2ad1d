import engine from "../../.cache/sandbox.wasm";
import { Sandbox } from "../core/sandbox/sandbox.ts";

/** A Worker may not compile WebAssembly, so the engine is one of its modules. It starts with the first call. */
export const sandbox = new Sandbox(engine);
