import binaryen from "binaryen";

const { Features, i32, none } = binaryen;

/** What QuickJS's build uses. Node 20 and Cloudflare have them all. */
const FEATURES =
  Features.MutableGlobals |
  Features.BulkMemory |
  Features.BulkMemoryOpt |
  Features.SignExt |
  Features.NontrappingFPToInt |
  Features.ReferenceTypes |
  Features.Multivalue |
  Features.CallIndirectOverlong;

const STARTING_FUEL = 2_000_000_000;
const LOG2_BYTES_PER_FUEL = 4;

/**
 * Makes a module spend its exported global `fuel` at each call and loop, and by size for bulk memory, and trap when
 * none is left. Before it grows its memory, it asks the import `memory_grow_pre`.
 *
 * QuickJS's own interrupt handler is not enough, since built-ins such as `indexOf` never ask it. Nor is a timer: on
 * Cloudflare the clock stands still while code runs.
 */
export function meter(wasm: Uint8Array): Uint8Array {
  const module = binaryen.readBinary(wasm);

  // These passes leave calls to three functions, which are replaced below with ones that charge.
  module.setFeatures(FEATURES);
  module.runPasses(["log-execution"]);
  module.runPasses(["llvm-memory-copy-fill-lowering"]);
  module.setFeatures(FEATURES);
  binaryen.setPassArgument("instrument-memory", "memory.grow");
  module.runPasses(["instrument-memory"]);

  module.addGlobal("fuel", i32, true, module.i32.const(STARTING_FUEL));
  module.addGlobalExport("fuel", "fuel");
  const fuel = (): number => module.global.get("fuel", i32);
  const parameter = (index: number): number => module.local.get(index, i32);
  const spend = (amount: number): number =>
    module.block(null, [
      module.global.set("fuel", module.i32.sub(fuel(), amount)),
      module.if(module.i32.lt_s(fuel(), module.i32.const(0)), module.unreachable()),
    ]);
  const bySize = (operation: (a: number, b: number, bytes: number) => number): number =>
    module.block(null, [
      spend(module.i32.shr_u(parameter(2), module.i32.const(LOG2_BYTES_PER_FUEL))),
      operation(parameter(0), parameter(1), parameter(2)),
    ]);
  const replace = (name: string, parameters: number[], body: number): void => {
    module.removeFunction(name);
    module.addFunction(name, binaryen.createType(parameters), none, [], body);
  };
  replace("log_execution", [i32], spend(module.i32.const(1)));
  replace("__memory_copy", [i32, i32, i32], bySize(module.memory.copy));
  replace("__memory_fill", [i32, i32, i32], bySize(module.memory.fill));

  binaryen.setAlwaysInlineMaxSize(30);
  module.runPasses(["inlining", "remove-unused-module-elements"]);
  if (!module.validate()) throw new Error("The metered module is not valid.");
  return module.emitBinary();
}
