import { resolve } from "node:path";
import { Api } from "../../base/api.ts";
import { deviceProfile } from "../../base/device-key.ts";
import { currentProfile, gatewayUrl } from "../../base/profile.ts";
import { RunningDevice } from "../../device/device.ts";
import type { DeviceError } from "../../device/errors.ts";
import type { Callback } from "../../device/local-hook.ts";
import { namedSettingsFiles } from "../../device/owner-hooks.ts";
import { directoryAt } from "../../device/paths.ts";
import type { CallbackHook } from "./hook.ts";

export { DeviceError } from "../../device/errors.ts";
export * from "./hook.ts";

export interface ConnectOptions {
  hooks?: readonly CallbackHook[];
  /** Like the command, it defaults to `HOOKYARD_URL` and `HOOKYARD_KEY`, else to what `serve` or `login` saved. */
  url?: string;
  /** A key of the scope `device`. */
  key?: string;
  /** From 60 to 3,600. The default is 600. */
  leaseSeconds?: number;
  /** Settings files whose command and http hooks run beside the callbacks. No other file is read. */
  settings?: readonly string[];
  /** Where the commands of remote sessions run. The default is the current directory. */
  root?: string;
  /** Gets warnings and news of the connection. By default they go to standard error. */
  log?(message: string): void;
}

export interface Device {
  name: string;
  /** Resolves when the device has stopped: to the reason if the gateway ended it, as when another client took over. */
  closed: Promise<DeviceError | undefined>;
  /** Disconnects. The lease stays, so hooks that fail closed block until the device is back or is released. */
  close(): void;
  /** Disconnects and removes the hooks. */
  release(): Promise<void>;
}

/**
 * Registers functions as hooks, and resolves once the next event will reach them. From then on it renews the lease
 * and reconnects by itself. Rejects if the gateway refuses, or cannot be reached this first time.
 *
 * @example
 * await connectDevice({
 *   hooks: [{ name: "finish", event: "Stop", run: (event) => (event.stop_hook_active ? {} : { decision: "block" }) }],
 * });
 */
export async function connectDevice(options: ConnectOptions): Promise<Device> {
  const { hooks = [], leaseSeconds, settings = [], root = ".", log = console.warn } = options;
  const { url, key } = await profileFor(options);

  return new Promise((connected, failed) => {
    let isConnected = false;
    const device: RunningDevice = new RunningDevice({
      url,
      key,
      leaseSeconds,
      root: directoryAt(resolve(root)),
      settings: namedSettingsFiles(settings),
      callbacks: hooks.map(callbackOf),
      warn: (...lines) => log(lines.join("\n")),
      lost: (error) => (isConnected ? log(`Hookyard: reconnecting to ${url}. ${error.message}.`) : device.stop(error)),
      registered(_, name) {
        isConnected = true;
        const close = (): void => device.stop();
        const release = async (): Promise<void> => {
          await new Api({ url, key }).post("/v1/devices/:name/release", { param: { name } }).finally(close);
        };
        connected({ name, closed: device.ended, close, release });
      },
    });
    void device.ended.then((error) => {
      if (!isConnected) failed(error);
      else if (error && error.reason !== "released") log(`Hookyard: the device has stopped. ${error.message}`);
    });
  });
}

async function profileFor({ url, key }: ConnectOptions): Promise<{ url: string; key: string }> {
  if (key !== undefined) return { url: gatewayUrl(url ?? process.env.HOOKYARD_URL ?? currentProfile().url), key };

  // A saved key goes only to the gateway that it was saved for.
  const profile = await deviceProfile();
  if (url === undefined || gatewayUrl(url) === profile.url) return profile;
  throw new Error(`No key is saved for ${url}. Pass "key" too.`);
}

function callbackOf({ run, ...hook }: CallbackHook): Callback {
  if (typeof run !== "function") throw new TypeError(`The hook "${hook.name}" needs a "run" function.`);
  return { definition: { ...hook, handler: { type: "callback" } }, run };
}
