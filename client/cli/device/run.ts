import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Registration } from "../../../shared/protocol/device-frames.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { Api } from "../../base/api.ts";
import { deviceProfile } from "../../base/device-key.ts";
import { count, print, warn } from "../../base/output.ts";
import { retryDelayMs } from "../../device/connection.ts";
import { RunningDevice } from "../../device/device.ts";
import { DeviceError } from "../../device/errors.ts";
import { ownerSettingsFiles } from "../../device/owner-hooks.ts";
import { directoryAt } from "../../device/paths.ts";
import { pendingApprovals } from "./trust.ts";

interface RunOptions {
  settings?: string[];
  root?: string;
  lease?: number;
  partial?: boolean;
  projectTools?: boolean;
  name?: string;
}

const PROBE_TIMEOUT_MS = 10_000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function run(options: RunOptions): Promise<void> {
  try {
    await runUntilStopped(options);
  } catch (error) {
    if (!(error instanceof DeviceError)) throw error;
    warn(`error: ${error.message}`, ...error.details.map((line) => `  ${line}`));
    process.exitCode = 1;
  }
}

async function runUntilStopped({ settings, lease, partial, projectTools, ...options }: RunOptions): Promise<void> {
  const root = directoryAt(resolve(options.root ?? "."));
  await awaitGateway();
  const { url, key } = await deviceProfile(options.name);
  let current: { name: string; registration: Registration } | undefined;

  const device = new RunningDevice({
    url,
    key,
    root,
    settings: ownerSettingsFiles(root, settings),
    leaseSeconds: lease,
    partial,
    projectTools,
    warn,
    lost: ({ message }) => warn(`No connection to ${url}, so trying again until there is. ${message}.`),
    registered(registration, name) {
      print(`Device ${name} is connected to ${url} with ${count(registration.hooks.length, "hook")}.`);
      if (!current) {
        print(...registration.hooks.map((hook) => `  ${hook.name}  (${hook.file})`), `Remote sessions run in ${root}.`);
        print('This runs until you stop it. To see the tenant\'s machines, use "hookyard device list".');
        // Only advice, and the hooks themselves say the same when they are called.
        void tellOfApprovals({ url, key }).catch(() => {});
      }
      current = { name, registration };
    },
  });
  for (const signal of STOP_SIGNALS) process.once(signal, () => device.stop());

  const reason = await device.ended;
  if (reason?.reason === "released") print(reason.message);
  else if (reason) throw reason;
  else if (current) print(...stoppedLines(current.name, current.registration));
}

/** The lease outlives the process, so its hooks go on matching events. */
function stoppedLines(name: string, { hooks }: Registration): string[] {
  if (hooks.length === 0) return [];
  const failsClosed = hooks.some(({ onFailure }) => onFailure === "block");
  return [
    "Stopped. Until its lease ends, an event that its hooks match waits a few seconds for it, and then they fail.",
    ...(failsClosed ? ["Hooks that fail closed block until it is back."] : []),
    `If it is not coming back, run: hookyard device release ${name}`,
  ];
}

/** A device may well start before its network or its gateway does. */
async function awaitGateway(): Promise<void> {
  const api = new Api();
  const startedAtMs = performance.now();
  const probe = (): Promise<string | undefined> =>
    api.get("/healthz", { timeoutMs: PROBE_TIMEOUT_MS }).then(() => undefined, messageOf);

  let fault = await probe();
  if (fault !== undefined) warn(`Waiting for the gateway. ${fault}`);
  while (fault !== undefined) {
    await sleep(retryDelayMs(performance.now() - startedAtMs, Math.random()));
    fault = await probe();
  }
}

async function tellOfApprovals(profile: { url: string; key: string }): Promise<void> {
  const { length } = await pendingApprovals(profile);
  if (length > 0) print(`Awaiting your approval: ${count(length, "hook")} of the tenant. Run "hookyard device trust".`);
}
