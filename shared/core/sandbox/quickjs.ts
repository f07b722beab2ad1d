/** An address in the engine's memory. */
export type Pointer = number;
/** A JavaScript value inside the engine: its tag in the upper 32 bits, and a number or an address in the lower. */
export type Value = bigint;

/** A `WebAssembly.Module` of QuickJS, as scripts/sandbox.ts metered it. */
export type EngineModule = object;

/** What we use of QuickJS's C interface (`JS_`), of quickjs-wasi's additions (`qjs_`) and of our meter. */
export interface QuickJs {
  memory: { buffer: ArrayBuffer };
  /** Falls with each call, each turn of a loop and each 16 bytes copied. Below zero, the engine traps. */
  fuel: { value: number };
  __stack_pointer: { value: Pointer };
  _initialize(): void;
  malloc(bytes: number): Pointer;
  free(pointer: Pointer): void;

  qjs_init2(intrinsics: number): number;
  qjs_get_context_ptr(): Pointer;
  qjs_set_max_stack_size(bytes: number): void;
  qjs_set_interrupt_handler(isOn: number): void;
  qjs_execute_pending_job(): number;
  /** Returns the address of a value. A call of the function arrives at the import `host_call`. */
  qjs_new_host_function(name: Pointer, nameBytes: number, arity: number): Pointer;

  JS_Eval(context: Pointer, source: Pointer, bytes: number, file: Pointer, flags: number): Value;
  JS_WriteObject(context: Pointer, bytesOut: Pointer, module: Value, flags: number): Pointer;
  JS_ReadObject(context: Pointer, bytecode: Pointer, bytes: number, flags: number): Value;
  JS_EvalFunction(context: Pointer, module: Value): Value;
  JS_GetModuleNamespace(context: Pointer, module: Pointer): Value;
  JS_GetPropertyStr(context: Pointer, object: Value, name: Pointer): Value;
  JS_IsFunction(context: Pointer, value: Value): number;
  JS_Call(context: Pointer, fn: Value, self: Value, count: number, args: Pointer): Value;
  JS_ParseJSON(context: Pointer, json: Pointer, bytes: number, file: Pointer): Value;
  JS_NewStringLen(context: Pointer, text: Pointer, bytes: number): Value;
  JS_ToCStringLen2(context: Pointer, bytesOut: Pointer, value: Value, isCesu8: number): Pointer;
  JS_PromiseState(context: Pointer, value: Value): number;
  JS_PromiseResult(context: Pointer, promise: Value): Value;
  JS_GetException(context: Pointer): Value;
  JS_NewError(context: Pointer): Value;
  js_std_cmd(command: number, args: Pointer): number;
}

export const UNDEFINED: Value = 3n << 32n;
export const EXCEPTION: Value = 6n << 32n;

export const EVAL = { script: 0, compileModule: 1 | (1 << 5) } as const;
export const BYTECODE = { read: 1, writeWithoutSource: 1 | (1 << 4) } as const;
export const PROMISE = { none: -1, pending: 0, fulfilled: 1, rejected: 2 } as const;
/** The `js_std_cmd` that tells where a value that is no `Error` was thrown. */
export const LAST_BACKTRACE = 2;
/** Every built-in but `performance`, which would be a second clock. */
export const INTRINSICS = ~(1 << 10);
export const PAGE_BYTES = 64 * 1024;
