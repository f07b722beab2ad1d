// Miniflare is a development tool. Left to start workerd, it opens two ports that take no key, exits on the spot at a
// signal, does not notice that workerd has died, and cannot pass it a V8 flag. So the build ships a changed copy,
// which works out workerd's configuration and starts nothing.

/** This folder relies on the internals of this version. */
const VERSION = "4.20260426.0";

const START = "this.#initPromise = this.#runtimeMutex.runWith(() => this.#assembleAndUpdateConfig())";
const CONFIGURE = 'this.#removeExitHook(); this.config = this.#assembleConfig("127.0.0.1", 0, false)';

/** The configuration's buffer is copied whenever it grows. Unless it doubles, that takes most of a start. */
const GROW_A_LITTLE = "s.buffer = new ArrayBuffer(srcBuffer.byteLength + minSize);";
const DOUBLE = "s.buffer = new ArrayBuffer(srcBuffer.byteLength * 2 + minSize);";

export function patchMiniflare(version: string, source: string): string {
  if (version !== VERSION) {
    throw new Error(`client/serve/miniflare is written for Miniflare ${VERSION}. Check it against ${version}.`);
  }
  return replaceOnce(replaceOnce(source, START, CONFIGURE), GROW_A_LITTLE, DOUBLE);
}

function replaceOnce(source: string, statement: string, replacement: string): string {
  const pieces = source.split(statement);
  if (pieces.length !== 2) throw new Error(`Miniflare's source should hold this once: ${statement}`);
  return pieces.join(replacement);
}
