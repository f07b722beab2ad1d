// Miniflare is a development tool. Left to start workerd, it opens two ports that take no key, exits on the spot at a
// signal, does not notice that workerd has died, and cannot pass it a V8 flag. So the build ships a changed copy,
// which works out workerd's configuration and starts nothing.

/** This folder relies on the internals of this version. */
const VERSION = "4.20260426.0";

/** Each statement, and what takes its place. */
const CHANGES = [
  [
    "this.#initPromise = this.#runtimeMutex.runWith(() => this.#assembleAndUpdateConfig())",
    'this.#removeExitHook(); this.config = this.#assembleConfig("127.0.0.1", 0, false)',
  ],
  // The configuration's buffer is copied whenever it grows. Unless it doubles, that takes most of a start.
  [
    "s.buffer = new ArrayBuffer(srcBuffer.byteLength + minSize);",
    "s.buffer = new ArrayBuffer(srcBuffer.byteLength * 2 + minSize);",
  ],
  // The search for a cycle visits each byte of each WebAssembly module, which takes a third of a start.
  ["wrappedBindingsToPopulate.length > 0 && _isCyclic(servicesArray)", "false"],
] as const;

export function patchMiniflare(version: string, source: string): string {
  if (version !== VERSION) {
    throw new Error(`client/serve/miniflare is written for Miniflare ${VERSION}. Check it against ${version}.`);
  }
  return CHANGES.reduce((patched, [statement, replacement]) => replaceOnce(patched, statement, replacement), source);
}

function replaceOnce(source: string, statement: string, replacement: string): string {
  const pieces = source.split(statement);
  if (pieces.length !== 2) throw new Error(`Miniflare's source should hold this once: ${statement}`);
  return pieces.join(replacement);
}
