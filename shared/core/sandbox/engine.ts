import { PRELUDE, PRELUDE_FILE } from "./prelude.ts";
import {
  type EngineModule,
  EVAL,
  EXCEPTION,
  INTRINSICS,
  PAGE_BYTES,
  type Pointer,
  type QuickJs,
  UNDEFINED,
  type Value,
} from "./quickjs.ts";

// Node's types have no WebAssembly, and this is all that we use of it.
declare const WebAssembly: { Instance: new (module: EngineModule, imports: object) => { exports: QuickJs } };

/** All that code in the engine can learn of the world, or do to it. */
export interface Host {
  nowMs: number;
  /** Returns JSON, or nothing. */
  ask(question: string, text: string): string | undefined;
}

export interface Limits {
  fuel: number;
  memoryBytes: number;
}

/** The engine has an exception, which is this value or else waits to be fetched. */
export class Thrown extends Error {
  constructor(readonly value?: Value) {
    super("The code threw.");
  }
}

const HELPERS = ["context", "watch", "parseExactly", "write", "describe", "stackOf"] as const;
const NO_HOST: Host = { nowMs: 0, ask: () => undefined };

/** Small enough that QuickJS notices a deep recursion before the host's own stack runs out. */
const STACK_BYTES = 256 * 1024;
/** A call that needs no more than this leaves the engine fit for the next. */
const SPARE_BYTES = 1024 * 1024;
/** With this much left, QuickJS is asked to stop by itself, because it then knows its exact line. */
const RESERVE_FUEL = 1_000_000;
/** The meter cannot see the host's work, so each question has a price. */
const QUESTION_FUEL = 500;
const MAX_ASKED_BYTES = 8000;
const WASI_NOT_SUPPORTED = 52;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/**
 * One instance of QuickJS. `reset` puts its memory back as it was before any hook ran, so nothing is ever freed, and
 * not even a trap does lasting harm.
 */
export class Engine {
  readonly js: QuickJs;
  readonly context: Pointer;
  readonly helpers: Record<(typeof HELPERS)[number], Value>;
  /** The limit that the current call has run into. */
  exhausted: "fuel" | "memory" | undefined;

  #host = NO_HOST;
  #maxBytes = Number.POSITIVE_INFINITY;
  #owner: string | undefined;
  /** Memory is the stack, then the static data and the heap, which `#image` is a copy of, then the spare heap. */
  readonly #stackTop: Pointer;
  readonly #image: Uint8Array;
  readonly #startBytes: number;

  constructor(module: EngineModule) {
    const js = new WebAssembly.Instance(module, this.#imports()).exports;
    this.js = js;
    this.#stackTop = js.__stack_pointer.value;
    js._initialize();
    js.qjs_init2(INTRINSICS);
    js.qjs_set_max_stack_size(STACK_BYTES);
    js.qjs_set_interrupt_handler(1);
    this.context = js.qjs_get_context_ptr();

    const ask = this.view().getBigInt64(js.qjs_new_host_function(this.put("ask").at, "ask".length, 2), true);
    const helpers = this.call(this.evaluate(PRELUDE, PRELUDE_FILE, EVAL.script), ask);
    this.helpers = Object.fromEntries(HELPERS.map((name) => [name, this.get(helpers, name)])) as Engine["helpers"];

    const spare = js.malloc(SPARE_BYTES);
    js.free(spare);
    this.#image = this.bytes().slice(this.#stackTop, spare);
    this.#startBytes = this.bytes().length;
  }

  /** Memory cannot shrink, and a larger one would change what later calls can do. Such an engine is thrown away. */
  get hasGrown(): boolean {
    return this.js.memory.buffer.byteLength > this.#startBytes;
  }

  reset(owner: string, host: Host, { fuel, memoryBytes }: Limits): void {
    const bytes = this.bytes();
    // No JavaScript can read the stack or the spare heap. A flaw in QuickJS might, so they are wiped between tenants.
    if (owner !== this.#owner) bytes.fill(0);
    bytes.set(this.#image, this.#stackTop);
    this.js.__stack_pointer.value = this.#stackTop;
    this.js.fuel.value = fuel + RESERVE_FUEL;
    this.exhausted = undefined;
    this.#owner = owner;
    this.#host = host;
    this.#maxBytes = memoryBytes;
  }

  /** Ends the call's dealings with the world, and gives a little fuel for finding out what went wrong. */
  detach(): void {
    this.#host = NO_HOST;
    this.js.fuel.value = RESERVE_FUEL;
  }

  get fuelLeft(): number {
    return this.js.fuel.value - RESERVE_FUEL;
  }

  evaluate(source: string, file: string, flags: number): Value {
    const { at, bytes } = this.put(source);
    return checked(this.js.JS_Eval(this.context, at, bytes, this.put(file).at, flags));
  }

  call(fn: Value, ...args: Value[]): Value {
    const at = this.allocate(8 * args.length + 8);
    const view = this.view();
    for (const [index, arg] of args.entries()) view.setBigInt64(at + 8 * index, arg, true);
    return checked(this.js.JS_Call(this.context, fn, UNDEFINED, args.length, at));
  }

  get(object: Value, name: string): Value {
    return checked(this.js.JS_GetPropertyStr(this.context, object, this.put(name).at));
  }

  parse(json: string): Value {
    // A null address would do for the file's name only until an error quotes it.
    const file = this.put("").at;
    return this.#withText(json, (at, bytes) => this.js.JS_ParseJSON(this.context, at, bytes, file));
  }

  newString(text: string): Value {
    return this.#withText(text, (at, bytes) => this.js.JS_NewStringLen(this.context, at, bytes));
  }

  /** The value as a string, or its start. */
  text(value: Value, maxBytes = Number.POSITIVE_INFINITY): string {
    const lengthAt = this.allocate(4);
    const at = this.js.JS_ToCStringLen2(this.context, lengthAt, value, 0);
    if (at === 0) throw new Thrown();
    const bytes = Math.min(this.view().getUint32(lengthAt, true), maxBytes);
    return decoder.decode(this.bytes().subarray(at, at + bytes));
  }

  /** Copies text or bytes into the engine, with the NUL that C expects after them. */
  put(content: string | Uint8Array): { at: Pointer; bytes: number } {
    const encoded = typeof content === "string" ? encoder.encode(content) : content;
    const at = this.allocate(encoded.length + 1);
    const memory = this.bytes();
    memory.set(encoded, at);
    memory[at + encoded.length] = 0;
    return { at, bytes: encoded.length };
  }

  allocate(bytes: number): Pointer {
    const at = this.js.malloc(bytes);
    if (at !== 0) return at;
    this.exhausted ??= "memory";
    throw new Thrown();
  }

  // Growing the memory detaches its buffer, so these are made anew for each use.
  bytes(): Uint8Array {
    return new Uint8Array(this.js.memory.buffer);
  }

  view(): DataView {
    return new DataView(this.js.memory.buffer);
  }

  #withText(text: string, use: (at: Pointer, bytes: number) => Value): Value {
    const { at, bytes } = this.put(text);
    const value = use(at, bytes);
    this.js.free(at);
    return checked(value);
  }

  #imports(): object {
    const unused = (): number => 0;
    const refused = (): number => WASI_NOT_SUPPORTED;
    return {
      env: {
        host_call: (_name: Pointer, _bytes: number, _self: Pointer, count: number, args: Pointer) =>
          this.#answer(count, args),
        host_interrupt: () => {
          if (this.fuelLeft <= 0) this.exhausted ??= "fuel";
          return this.exhausted ? 1 : 0;
        },
        memory_grow_pre: (_site: number, pages: number) => {
          if (this.js.memory.buffer.byteLength + pages * PAGE_BYTES <= this.#maxBytes) return pages;
          // A trap keeps the frames that say where it happened, and no `catch` in the hook can see it.
          this.exhausted ??= "memory";
          throw new Error("The code is out of memory.");
        },
        memory_grow_post: (_site: number, result: number) => result,
        host_get_timezone_offset: unused,
        host_promise_rejection: unused,
        host_module_normalize: unused,
        host_module_load: unused,
      },
      wasi_snapshot_preview1: {
        clock_time_get: (_clock: number, _precision: bigint, resultAt: Pointer) => {
          this.view().setBigUint64(resultAt, BigInt(this.#host.nowMs) * 1_000_000n, true);
          return 0;
        },
        random_get: unused,
        fd_close: refused,
        fd_fdstat_get: refused,
        fd_seek: refused,
        fd_write: refused,
      },
    };
  }

  /** Arguments and result are addresses of values. */
  #answer(count: number, args: Pointer): Pointer {
    const argument = (index: number): string => {
      const view = this.view();
      return this.text(view.getBigInt64(view.getUint32(args + 4 * index, true), true), MAX_ASKED_BYTES);
    };
    const text = count > 1 ? argument(1) : "";
    this.js.fuel.value -= QUESTION_FUEL + text.length;
    const json = this.#host.ask(argument(0), text);
    const value = json === undefined ? UNDEFINED : this.parse(json);
    const at = this.allocate(8);
    this.view().setBigInt64(at, value, true);
    return at;
  }
}

export function checked(value: Value): Value {
  if (value === EXCEPTION) throw new Thrown();
  return value;
}
