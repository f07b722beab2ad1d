import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { connections } from "../connections.ts";
import { readFileIfPresent, removeUserFile, writePrivateFile, writeUserFile } from "../files.ts";
import { nodeCommand } from "../node-command.ts";
import { homePath } from "../profile.ts";
import { quote } from "../quote.ts";
import { launchd, type ServiceManager, systemd } from "./service-managers.ts";
import { deviceEnvironment } from "./start.ts";

// A session starts the device too, and the port decides which start wins. So the service does not own the device: it
// starts it at login, and again whenever it finds none. The policy and the spool then move with no session open.

const MANAGERS: Partial<Record<NodeJS.Platform, ServiceManager>> = { linux: systemd, darwin: launchd };
/** The manual calls the service of a gateway `hookyard`, and one machine may have both. */
const NAME = "hookyard-device";
const SCRIPT = "hookyard-service.sh";
const WATCH_SECONDS = 10;
const CALL_TIMEOUT_MS = 20_000;
const FALLBACK = "The device starts with each session instead.";

/** Never fails for want of a service manager, as in a container, since the machine is guarded without one. */
export function installService(hookyardCommand: string): { file?: string; warnings: string[] } {
  const manager = MANAGERS[process.platform];
  if (!manager) return { warnings: [`This system has neither systemd nor launchd. ${FALLBACK}`] };

  const name = serviceName();
  const file = manager.file(name);
  // Users give this name to a service of their own for `hookyard device`, whose hooks would go offline.
  if (readFileIfPresent(file)?.includes(SCRIPT) === false) {
    return {
      warnings: [
        `${file} is a service of your own, and was left alone. ${FALLBACK} Rename it and join again to have both.`,
      ],
    };
  }

  writePrivateFile(scriptPath(), script(hookyardCommand));
  writeUserFile(file, manager.text(name, scriptPath()), 0o644);
  const fault = call(manager, manager.start(name));
  return { file, warnings: fault ? [`${manager.program} did not start the service (${fault}). ${FALLBACK}`] : [] };
}

/** Returns the file that it removed, if there was a service. */
export function removeService(): string | undefined {
  const manager = MANAGERS[process.platform];
  if (!manager || !existsSync(scriptPath())) return undefined;

  const name = serviceName();
  call(manager, manager.stop(name, connections().length > 0));
  removeUserFile(manager.file(name));
  rmSync(scriptPath());
  return manager.file(name);
}

/** The environment is here, and not in the manager's file, because a proxy's address may hold a password. */
function script(hookyardCommand: string): string {
  const variables = Object.entries({ ...deviceEnvironment(), HOOKYARD_HOME: resolve(homePath()) });
  return `${variables.map(([name, value]) => `export ${name}=${quote(value)}`).join("\n")}

start() { ${nodeCommand(hookyardCommand, "device", "start").map(quote).join(" ")} || exit; }

start
while set -- "$HOOKYARD_HOME"/connections/*/pid && [ -e "$1" ]; do
  for file; do read -r pid <"$file" && kill -0 "$pid" 2>/dev/null || start; done
  sleep ${WATCH_SECONDS}
done
`;
}

function scriptPath(): string {
  return resolve(homePath(SCRIPT));
}

/** Each of a user's Hookyard homes has its own. */
function serviceName(): string {
  const home = resolve(homePath());
  return home === join(homedir(), ".hookyard") ? NAME : `${NAME}-${digestOf(home).slice(0, 8)}`;
}

/** Returns why the last call failed, if it did. */
function call({ program }: ServiceManager, calls: string[][]): string | undefined {
  const last = calls.map((args) => spawnSync(program, args, { encoding: "utf8", timeout: CALL_TIMEOUT_MS })).at(-1);
  if (!last || last.status === 0) return undefined;
  return last.error?.message ?? (last.stderr.trim() || `exit code ${last.status}`);
}
