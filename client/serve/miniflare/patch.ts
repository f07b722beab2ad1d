// Miniflare is a development tool. Left to start workerd, it opens two ports that take no key, exits on the spot at a
// signal, does not notice that workerd has died, and cannot pass it a V8 flag. So the build ships a copy with one
// statement changed: it works out workerd's configuration and starts nothing.

/** This folder relies on the internals of this version. */
const VERSION = "4.20260426.0";

const START = "this.#initPromise = this.#runtimeMutex.runWith(() => this.#assembleAndUpdateConfig())";
const CONFIGURE = 'this.#removeExitHook(); this.config = this.#assembleConfig("127.0.0.1", 0, false)';

export function patchMiniflare(version: string, source: string): string {
  if (version !== VERSION) {
    throw new Error(`client/serve/miniflare is written for Miniflare ${VERSION}. Check it against ${version}.`);
  }
  const pieces = source.split(START);
  if (pieces.length !== 2) throw new Error(`Miniflare's source should hold this once: ${START}`);
  return pieces.join(CONFIGURE);
}
