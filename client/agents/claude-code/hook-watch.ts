import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { HOOK_CHANGES } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import type { Profile } from "../../base/profile.ts";
import { socketOptions } from "../../base/proxy.ts";
import { localInstallations, watcherFile } from "./installations.ts";
import { refreshForwarders } from "./refresh.ts";
import { hasRunningSession } from "./session-records.ts";

/** For when a socket is down, or has died without a word. */
const CHECK_EVERY_MS = 30_000;
/** All of a tenant's machines hear of a change at once, and should not all ask at once. */
const SPREAD_MS = 500;
const DUTY_CHECK_MS = 2000;

/** The watch for headless sessions, which have no waiter. One process serves them all: a newer relieves an older. */
export async function watchWhileSessionsRun(): Promise<void> {
  const ticket = String(process.pid);
  writePrivateFile(watcherFile(), ticket);

  const watch = new HookWatch();
  try {
    while (readFileIfPresent(watcherFile()) === ticket && hasRunningSession()) await sleep(DUTY_CHECK_MS);
  } finally {
    watch.stop();
  }
}

/**
 * Keeps this machine's forwarders up to date, so that a new fail-closed hook closes its gate before an outage can
 * come. The gateway closes a socket when the hooks change, and each opening is followed by a refresh.
 */
export class HookWatch {
  /** By key. */
  readonly #sockets = new Map<string, WebSocket>();
  readonly #timer = setInterval(() => this.check(), CHECK_EVERY_MS);
  #stopped = false;

  constructor() {
    this.#connect();
  }

  /** Does not wait to be told. */
  check(): void {
    // The ping keeps a NAT from forgetting the connection, and shows whether the gateway has.
    for (const socket of this.#sockets.values()) if (socket.readyState === socket.OPEN) socket.ping();
    this.#connect();
    void refreshForwarders();
  }

  stop(): void {
    this.#stopped = true;
    clearInterval(this.#timer);
    for (const socket of this.#sockets.values()) socket.terminate();
  }

  #connect(): void {
    if (this.#stopped) return;
    for (const gateway of localInstallations()) {
      if (!gateway.paused && !this.#sockets.has(gateway.key)) this.#sockets.set(gateway.key, this.#listen(gateway));
    }
  }

  #listen({ url, key }: Profile): WebSocket {
    const options = { ...socketOptions(url, { authorization: `Bearer ${key}` }), handshakeTimeout: CHECK_EVERY_MS };
    return (
      new WebSocket(url + HOOK_CHANGES.path, options)
        .on("open", () => void refreshForwarders())
        // Every error is followed by a close.
        .on("error", () => {})
        .on("close", (code) => {
          this.#sockets.delete(key);
          if (code === HOOK_CHANGES.changedCode) setTimeout(() => this.#connect(), Math.random() * SPREAD_MS).unref();
        })
    );
  }
}
