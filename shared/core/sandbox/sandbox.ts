import { checked, Engine, type Host, type Limits, Thrown } from "./engine.ts";
import { BYTECODE, type EngineModule, EVAL, LAST_BACKTRACE, PROMISE, UNDEFINED, type Value } from "./quickjs.ts";

/** What a hook's module is called in a stack. */
export const HOOK_FILE = "hook";

/** Why code gave no result. `stack` is as QuickJS writes it, and may be empty. */
export interface Fault {
  kind: "threw" | "fuel" | "memory" | "unusable";
  message: string;
  stack: string;
}

export type Outcome<Result> = ({ result: Result; fault?: undefined } | { fault: Fault }) & { fuelUsed: number };

export interface Job {
  /** Whose code it is. */
  owner: string;
  host: Host;
  limits: Limits;
  /** If the hook reads a text that holds this one, the host is asked `readMask`. */
  mask?: string | undefined;
}

/** The code ran, but is no hook. */
class Unusable extends Error {}

/** Where an integer might be too large for a number. Text in a string can match too, which only costs some fuel. */
const LONG_INTEGER = /[:,[]\s*-?\d{16}/;

/** Runs untrusted JavaScript. Each call starts from the same memory, and ends before the method returns. */
export class Sandbox {
  readonly #module: EngineModule;
  #engine: Engine | undefined;

  constructor(module: EngineModule) {
    this.#module = module;
  }

  /** Turns a module's source into bytecode, and runs none of it. */
  compile(source: string, job: Job): Outcome<Uint8Array> {
    return this.#attempt(job, (engine) => {
      const module = engine.evaluate(source, HOOK_FILE, EVAL.compileModule);
      const lengthAt = engine.allocate(4);
      const at = engine.js.JS_WriteObject(engine.context, lengthAt, module, BYTECODE.writeWithoutSource);
      if (at === 0) throw new Thrown();
      return engine.bytes().slice(at, at + engine.view().getUint32(lengthAt, true));
    });
  }

  /** Runs a module's top level, to see that it exports a hook. */
  start(bytecode: Uint8Array, job: Job): Outcome<void> {
    return this.#attempt(job, (engine) => void load(engine, bytecode));
  }

  /** Calls the hook with an event. Its reply is JSON, or empty. */
  run(bytecode: Uint8Array, eventJson: string, job: Job): Outcome<string> {
    return this.#attempt(job, (engine) => {
      const { context, watch, parseExactly, write } = engine.helpers;
      const hook = load(engine, bytecode);
      const event = LONG_INTEGER.test(eventJson)
        ? engine.call(parseExactly, engine.newString(eventJson))
        : engine.parse(eventJson);
      if (job.mask !== undefined) engine.call(watch, event, engine.newString(job.mask));
      const reply = awaited(engine, engine.call(hook, event, context));
      return reply === UNDEFINED ? "" : engine.text(engine.call(write, reply));
    });
  }

  #attempt<Result>({ owner, host, limits }: Job, work: (engine: Engine) => Result): Outcome<Result> {
    this.#engine ??= new Engine(this.#module);
    const engine = this.#engine;
    engine.reset(owner, host, limits);
    try {
      const result = work(engine);
      // A promise can swallow the interruption.
      if (engine.exhausted) throw new Thrown();
      return { result, fuelUsed: limits.fuel - engine.fuelLeft };
    } catch (error) {
      const fuelUsed = limits.fuel - engine.fuelLeft;
      return { fault: faultOf(engine, error), fuelUsed };
    } finally {
      engine.detach();
      if (engine.hasGrown) this.#engine = undefined;
    }
  }
}

/** Returns the module's default export. */
function load(engine: Engine, bytecode: Uint8Array): Value {
  const { js, context } = engine;
  const { at, bytes } = engine.put(bytecode);
  const module = checked(js.JS_ReadObject(context, at, bytes, BYTECODE.read));
  awaited(engine, checked(js.JS_EvalFunction(context, module)));

  const exports = checked(js.JS_GetModuleNamespace(context, Number(BigInt.asUintN(32, module))));
  const hook = engine.get(exports, "default");
  if (js.JS_IsFunction(context, hook)) return hook;
  throw new Unusable("The code must export a function: export default (event, context) => reply");
}

function awaited(engine: Engine, value: Value): Value {
  const { js, context } = engine;
  let state = js.JS_PromiseState(context, value);
  if (state === PROMISE.none) return value;

  for (; state === PROMISE.pending; state = js.JS_PromiseState(context, value)) {
    const jobsRun = js.qjs_execute_pending_job();
    if (jobsRun < 0 || engine.exhausted) throw new Thrown();
    if (jobsRun === 0) throw new Unusable("The code waits for a promise that nothing will settle");
  }
  const result = js.JS_PromiseResult(context, value);
  if (state === PROMISE.rejected) throw new Thrown(result);
  return result;
}

/** Anything but `Thrown` and `Unusable` has cut the engine off in the middle of its work. */
function faultOf(engine: Engine, error: unknown): Fault {
  if (error instanceof Unusable) return { kind: "unusable", message: error.message, stack: "" };
  const kind = engine.exhausted ?? (engine.fuelLeft <= 0 ? "fuel" : "threw");
  const { js, context, helpers } = engine;

  // This can run the hook's own getters, in an engine that may be broken, so it has little fuel and may fail.
  const inspect = (read: () => Value): string => {
    engine.detach();
    try {
      return engine.text(read());
    } catch {
      return "";
    }
  };
  if (!(error instanceof Thrown)) {
    // The frames are still there, so a new error says where they stood.
    const stack = inspect(() => engine.get(js.JS_NewError(context), "stack"));
    return { kind, message: String(error), stack };
  }

  engine.detach();
  const thrown = error.value ?? js.JS_GetException(context);
  const thrownAt = inspect(() => lastBacktrace(engine));
  return {
    kind,
    message: inspect(() => engine.call(helpers.describe, thrown)),
    stack: inspect(() => engine.call(helpers.stackOf, thrown)) || thrownAt,
  };
}

function lastBacktrace(engine: Engine): Value {
  const [args, result] = [engine.allocate(8), engine.allocate(8)];
  engine.view().setUint32(args, engine.context, true);
  engine.view().setUint32(args + 4, result, true);
  engine.js.js_std_cmd(LAST_BACKTRACE, args);
  return engine.view().getBigInt64(result, true);
}
